- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web-APP
    namespace: team-NAMESPACE
    uid: d0000000-0000-4000-8000-APP
    annotations: {deployment.kubernetes.io/revision: "1"}
    creationTimestamp: &then "2026-12-25T17:15:20Z"
    generation: 1
    resourceVersion: "3807"
  spec:
    progressDeadlineSeconds: 600
    replicas: 8
    revisionHistoryLimit: 10
    selector: {matchLabels: {app: web-APP}}
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}
    template:
      metadata: {labels: {app: web-APP}}
      spec: &podSpec
        containers:
        - name: main
          image: registry.example.com/shop/web-APP:1
          imagePullPolicy: IfNotPresent
          ports: [{containerPort: 8080, name: http, protocol: TCP}]
          resources: {requests: {cpu: 100m, memory: 128Mi}}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status: &replicas {availableReplicas: 8, observedGeneration: 1, readyReplicas: 8, replicas: 8}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: web-APP-7b977f8ffd
    namespace: team-NAMESPACE
    uid: e0000000-0000-4000-8000-APP
    creationTimestamp: *then
    generation: 1
    labels: &labels {app: web-APP, pod-template-hash: 7b977f8ffd}
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: web-APP, uid: d0000000-0000-4000-8000-APP, controller: true, blockOwnerDeletion: true}
    resourceVersion: "3808"
  spec:
    replicas: 8
    selector: {matchLabels: *labels}
    template: {metadata: {labels: *labels}, spec: *podSpec}
  status: *replicas
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-APP-7b977f8ffd-SERIAL
    generateName: web-APP-7b977f8ffd-
    namespace: team-NAMESPACE
    uid: f0000000-0000-4000-8000-SERIAL
    creationTimestamp: *then
    generation: 1
    labels: *labels
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: web-APP-7b977f8ffd, uid: e0000000-0000-4000-8000-APP, controller: true, blockOwnerDeletion: true}
    resourceVersion: "3809"
  spec:
    <<: *podSpec
    enableServiceLinks: true
    nodeName: node-NAMESPACE
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    serviceAccountName: default
    tolerations:
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  status:
    conditions:
    - {type: PodScheduled, status: "True", lastProbeTime: null, lastTransitionTime: *then}
    - {type: Initialized, status: "True", lastProbeTime: null, lastTransitionTime: *then}
    - {type: ContainersReady, status: "True", lastProbeTime: null, lastTransitionTime: *then}
    - {type: Ready, status: "True", lastProbeTime: null, lastTransitionTime: *then}
    containerStatuses:
    - name: main
      containerID: containerd://SERIAL
      image: registry.example.com/shop/web-APP:1
      lastState: {}
      ready: true
      restartCount: 0
      state: {running: {startedAt: *then}}
    phase: Running
    qosClass: Burstable
    startTime: *then
