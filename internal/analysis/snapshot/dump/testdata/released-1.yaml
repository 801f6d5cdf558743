apiVersion: v1
items:
- apiVersion: v1
  data:
    ca.crt: |
      -----BEGIN CERTIFICATE-----
      MIIB5TCCAYugAwIBAgIUPrnzn2f0y7gtHBfRujbR5EUakswwCgYIKoZIzj0EAwIw
      EjEQMA4GA1UEAxMHa2luc2hpcDAeFw0yNjEyMzAwNzMxNDBaFw0zNjEyMjcwODMx
      NDBaMBIxEDAOBgNVBAMTB2tpbnNoaXAwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNC
      AAQllC0Z+zSC4kJkoO8RiD9IAbO1RdyiWdnh7cj1aiJyzuNlFOkE0EbqCaBGqvl/
      BqBcOvu6ucLNU46EHodvhj4io4G+MIG7MA4GA1UdDwEB/wQEAwIChDATBgNVHSUE
      DDAKBggrBgEFBQcDATAPBgNVHRMBAf8EBTADAQH/MB0GA1UdDgQWBBSASNvyrnfT
      gyJu0WL5eJAqg3PMGjBkBgNVHREEXTBbgglsb2NhbGhvc3SCCmt1YmVybmV0ZXOC
      Emt1YmVybmV0ZXMuZGVmYXVsdIIWa3ViZXJuZXRlcy5kZWZhdWx0LnN2Y4cEfwAA
      AYcQAAAAAAAAAAAAAAAAAAAAATAKBggqhkjOPQQDAgNIADBFAiBNaZBuZf1n4+MC
      nV5/Ny+AsaF5wPzW7V0T2O4jWOd/XQIhAJ0xMholZyIV3PvWqCv5+hBARk24a0ec
      QmxGJmIt9xS0
      -----END CERTIFICATE-----
  kind: ConfigMap
  metadata:
    annotations:
      kubernetes.io/description: The certificate authority by which to trust this
        cluster's API server.
    creationTimestamp: "2026-12-30T08:31:40Z"
    name: kube-root-ca.crt
    namespace: shop
    resourceVersion: "224"
    uid: 2b6d79aa-ed43-4448-aa3c-ee999eacc424
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"apps/v1","kind":"Deployment","metadata":{"annotations":{},"name":"web","namespace":"shop"},"spec":{"selector":{"matchLabels":{"a":"b"}},"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"env":[{"name":"MODE","value":"fast"}],"image":"a","name":"a"}]}}}}
    creationTimestamp: "2026-12-30T08:31:40Z"
    generation: 1
    name: web
    namespace: shop
    resourceVersion: "241"
    uid: 6fd47875-4221-4377-95b4-f5f94109405f
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        a: b
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          a: b
      spec:
        containers:
        - env:
          - name: MODE
            value: fast
          image: a
          imagePullPolicy: Always
          name: a
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-30T08:31:41Z"
      lastUpdateTime: "2026-12-30T08:31:41Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-30T08:31:40Z"
      lastUpdateTime: "2026-12-30T08:31:41Z"
      message: ReplicaSet "web-64fbdb6545" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    terminatingReplicas: 0
    updatedReplicas: 1
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-30T08:31:40Z"
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web-64fbdb6545-lbrxb
    namespace: shop
    resourceVersion: "230"
    uid: 5c129e69-2763-45e3-be5b-a2f93da75e54
  kind: Event
  lastTimestamp: "2026-12-30T08:31:40Z"
  message: Successfully assigned shop/web-64fbdb6545-lbrxb to node-1
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    name: web-64fbdb6545-lbrxb.18f5fae81b105bb2
    namespace: shop
    resourceVersion: "234"
    uid: 0821ff95-989a-4c20-8175-043c10ee2fac
  reason: Scheduled
  reportingComponent: default-scheduler
  reportingInstance: ""
  source:
    component: default-scheduler
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-30T08:31:40Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{a}
    kind: Pod
    name: web-64fbdb6545-lbrxb
    namespace: shop
    resourceVersion: "233"
    uid: 5c129e69-2763-45e3-be5b-a2f93da75e54
  kind: Event
  lastTimestamp: "2026-12-30T08:31:40Z"
  message: Container image "a" already present on machine
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    name: web-64fbdb6545-lbrxb.18f5fae81b1cd1d2
    namespace: shop
    resourceVersion: "237"
    uid: 439ccdc7-3efb-44e5-be60-9f77b909d5d3
  reason: Pulled
  reportingComponent: kubelet
  reportingInstance: node-1
  source:
    component: kubelet
    host: node-1
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-30T08:31:40Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{a}
    kind: Pod
    name: web-64fbdb6545-lbrxb
    namespace: shop
    resourceVersion: "233"
    uid: 5c129e69-2763-45e3-be5b-a2f93da75e54
  kind: Event
  lastTimestamp: "2026-12-30T08:31:40Z"
  message: 'Created container: a'
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    name: web-64fbdb6545-lbrxb.18f5fae81b1da2bb
    namespace: shop
    resourceVersion: "238"
    uid: 766715dc-27a9-4a61-bbfd-6a9c8688ceb3
  reason: Created
  reportingComponent: kubelet
  reportingInstance: node-1
  source:
    component: kubelet
    host: node-1
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-30T08:31:40Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{a}
    kind: Pod
    name: web-64fbdb6545-lbrxb
    namespace: shop
    resourceVersion: "233"
    uid: 5c129e69-2763-45e3-be5b-a2f93da75e54
  kind: Event
  lastTimestamp: "2026-12-30T08:31:40Z"
  message: Started container a
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    name: web-64fbdb6545-lbrxb.18f5fae81b1e2304
    namespace: shop
    resourceVersion: "239"
    uid: 983da7ca-8d34-4ba4-af2d-98bd4c931dcf
  reason: Started
  reportingComponent: kubelet
  reportingInstance: node-1
  source:
    component: kubelet
    host: node-1
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-30T08:31:40Z"
  involvedObject:
    apiVersion: apps/v1
    kind: ReplicaSet
    name: web-64fbdb6545
    namespace: shop
    resourceVersion: "227"
    uid: 57b3876f-08cb-4c1f-bcb8-c9206e9c71b4
  kind: Event
  lastTimestamp: "2026-12-30T08:31:40Z"
  message: 'Created pod: web-64fbdb6545-lbrxb'
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    name: web-64fbdb6545.18f5fae81ad0f084
    namespace: shop
    resourceVersion: "231"
    uid: 239f10f9-4f4a-4597-af9e-6f8dd61c68c9
  reason: SuccessfulCreate
  reportingComponent: replicaset-controller
  reportingInstance: ""
  source:
    component: replicaset-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-30T08:31:40Z"
  involvedObject:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    namespace: shop
    resourceVersion: "226"
    uid: 6fd47875-4221-4377-95b4-f5f94109405f
  kind: Event
  lastTimestamp: "2026-12-30T08:31:40Z"
  message: Scaled up replica set web-64fbdb6545 from 0 to 1
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    name: web.18f5fae81a9025f9
    namespace: shop
    resourceVersion: "228"
    uid: 1a9ae59d-b31c-4072-ba78-ed3975038875
  reason: ScalingReplicaSet
  reportingComponent: deployment-controller
  reportingInstance: ""
  source:
    component: deployment-controller
  type: Normal
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    labels:
      kubernetes.io/metadata.name: default
    name: default
    resourceVersion: "205"
    uid: 948a9957-3c46-482c-87c0-72970e9ad7d6
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    labels:
      kubernetes.io/metadata.name: kube-node-lease
    name: kube-node-lease
    resourceVersion: "204"
    uid: db4c0491-7ec8-449f-b68c-8a4b324d506b
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    labels:
      kubernetes.io/metadata.name: kube-public
    name: kube-public
    resourceVersion: "203"
    uid: a2328b47-a85f-4809-8fbe-1210bbe96737
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    labels:
      kubernetes.io/metadata.name: kube-system
    name: kube-system
    resourceVersion: "202"
    uid: e9c6f1fb-cb13-4f87-bfd1-dc89887b8c6c
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"v1","kind":"Namespace","metadata":{"annotations":{},"name":"shop"}}
    creationTimestamp: "2026-12-30T08:31:40Z"
    labels:
      kubernetes.io/metadata.name: shop
    name: shop
    resourceVersion: "222"
    uid: 8e78c68b-47a3-449c-96eb-fbc1f8ecc83e
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: node-1
      kubernetes.io/os: linux
    name: node-1
    resourceVersion: "221"
    uid: 2215a825-ec13-49cc-a493-3e825662ecff
  spec: {}
  status:
    addresses:
    - address: 10.0.0.1
      type: InternalIP
    - address: node-1
      type: Hostname
    allocatable:
      cpu: "64"
      ephemeral-storage: 1Ti
      memory: 256Gi
      pods: 100k
    capacity:
      cpu: "64"
      ephemeral-storage: 1Ti
      memory: 256Gi
      pods: 100k
    conditions:
    - lastHeartbeatTime: "2026-12-30T08:31:40Z"
      lastTransitionTime: "2026-12-30T08:31:40Z"
      message: kubelet has sufficient memory available
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-30T08:31:40Z"
      lastTransitionTime: "2026-12-30T08:31:40Z"
      message: kubelet has no disk pressure
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-30T08:31:40Z"
      lastTransitionTime: "2026-12-30T08:31:40Z"
      message: kubelet has sufficient PID available
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-30T08:31:40Z"
      lastTransitionTime: "2026-12-30T08:31:40Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: kinship://devel
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.37.2+kinship.devel
      machineID: ""
      operatingSystem: linux
      osImage: Kinship
      systemUUID: ""
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    generateName: web-64fbdb6545-
    generation: 1
    labels:
      a: b
      pod-template-hash: 64fbdb6545
    name: web-64fbdb6545-lbrxb
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-64fbdb6545
      uid: 57b3876f-08cb-4c1f-bcb8-c9206e9c71b4
    resourceVersion: "236"
    uid: 5c129e69-2763-45e3-be5b-a2f93da75e54
  spec:
    containers:
    - env:
      - name: MODE
        value: fast
      image: a
      imagePullPolicy: Always
      name: a
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-whg6f
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-whg6f
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T08:31:40Z"
      observedGeneration: 1
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T08:31:40Z"
      observedGeneration: 1
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T08:31:40Z"
      observedGeneration: 1
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T08:31:40Z"
      observedGeneration: 1
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T08:31:40Z"
      observedGeneration: 1
      status: "True"
      type: PodScheduled
    containerStatuses:
    - containerID: kinship://0c9e9eb6cae4aeabe60ff2a0528202464d167c09d5d19bb7d4fffd880097c9b8
      image: a
      imageID: a
      lastState: {}
      name: a
      ready: true
      resources: {}
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-30T08:31:40Z"
    hostIP: 10.0.0.1
    hostIPs:
    - ip: 10.0.0.1
    observedGeneration: 1
    phase: Running
    podIP: 10.244.0.2
    podIPs:
    - ip: 10.244.0.2
    qosClass: BestEffort
    startTime: "2026-12-30T08:31:40Z"
- apiVersion: scheduling.k8s.io/v1
  description: For Pods that the cluster cannot do without, on whichever node.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    generation: 1
    name: system-cluster-critical
    resourceVersion: "217"
    uid: 67341c06-b003-4420-90ec-30a63fbd438b
  preemptionPolicy: PreemptLowerPriority
  value: 2000000000
- apiVersion: scheduling.k8s.io/v1
  description: For Pods that their node cannot do without.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    generation: 1
    name: system-node-critical
    resourceVersion: "216"
    uid: c3f721ca-8a60-4a37-ba8c-fd14134adc32
  preemptionPolicy: PreemptLowerPriority
  value: 2000001000
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-30T08:31:40Z"
    generation: 1
    labels:
      a: b
      pod-template-hash: 64fbdb6545
    name: web-64fbdb6545
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: 6fd47875-4221-4377-95b4-f5f94109405f
    resourceVersion: "240"
    uid: 57b3876f-08cb-4c1f-bcb8-c9206e9c71b4
  spec:
    replicas: 1
    selector:
      matchLabels:
        a: b
        pod-template-hash: 64fbdb6545
    template:
      metadata:
        labels:
          a: b
          pod-template-hash: 64fbdb6545
      spec:
        containers:
        - env:
          - name: MODE
            value: fast
          image: a
          imagePullPolicy: Always
          name: a
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    fullyLabeledReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    terminatingReplicas: 0
- apiVersion: v1
  kind: Secret
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: ""
    creationTimestamp: "2026-12-30T08:31:40Z"
    finalizers:
    - example.com/hold
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            v:"example.com/hold": {}
      manager: kubectl-client-side-apply
      operation: Update
    name: login
    namespace: shop
    resourceVersion: "225"
    uid: d2779ac3-09af-459c-83ea-a5d006a68de4
  type: Opaque
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-30T08:31:40Z"
    name: default
    namespace: shop
    resourceVersion: "223"
    uid: 11e305fd-9e1c-49f0-9754-43e1cf2bf342
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    annotations:
      storageclass.kubernetes.io/is-default-class: "true"
    creationTimestamp: "2026-12-30T08:31:40Z"
    name: standard
    resourceVersion: "206"
    uid: 9f44db24-b48e-4c82-9a4a-53acdeb4bb2c
  provisioner: kinship.dev/simulated
  reclaimPolicy: Delete
  volumeBindingMode: Immediate
kinship:
  kinds:
  - kind: Binding
    namespaced: true
    resource: bindings
    singular: binding
    verbs:
    - create
    versions:
    - v1
  - kind: ConfigMap
    namespaced: true
    resource: configmaps
    shortNames:
    - cm
    singular: configmap
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - kind: Endpoints
    namespaced: true
    resource: endpoints
    shortNames:
    - ep
    singular: endpoints
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - kind: Event
    namespaced: true
    resource: events
    shortNames:
    - ev
    singular: event
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - kind: LimitRange
    namespaced: true
    resource: limitranges
    shortNames:
    - limits
    singular: limitrange
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - kind: Namespace
    resource: namespaces
    shortNames:
    - ns
    singular: namespace
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - kind: Node
    resource: nodes
    shortNames:
    - "no"
    singular: node
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - kind: PersistentVolumeClaim
    namespaced: true
    resource: persistentvolumeclaims
    shortNames:
    - pvc
    singular: persistentvolumeclaim
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - kind: PersistentVolume
    resource: persistentvolumes
    shortNames:
    - pv
    singular: persistentvolume
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - all
    kind: Pod
    namespaced: true
    resource: pods
    shortNames:
    - po
    singular: pod
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - kind: PodTemplate
    namespaced: true
    resource: podtemplates
    singular: podtemplate
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - all
    kind: ReplicationController
    namespaced: true
    resource: replicationcontrollers
    shortNames:
    - rc
    singular: replicationcontroller
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - kind: ResourceQuota
    namespaced: true
    resource: resourcequotas
    shortNames:
    - quota
    singular: resourcequota
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - kind: Secret
    namespaced: true
    resource: secrets
    singular: secret
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - kind: ServiceAccount
    namespaced: true
    resource: serviceaccounts
    shortNames:
    - sa
    singular: serviceaccount
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - all
    kind: Service
    namespaced: true
    resource: services
    shortNames:
    - svc
    singular: service
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: apps
    kind: ControllerRevision
    namespaced: true
    resource: controllerrevisions
    singular: controllerrevision
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - all
    group: apps
    kind: DaemonSet
    namespaced: true
    resource: daemonsets
    shortNames:
    - ds
    singular: daemonset
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - all
    group: apps
    kind: Deployment
    namespaced: true
    resource: deployments
    shortNames:
    - deploy
    singular: deployment
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - all
    group: apps
    kind: ReplicaSet
    namespaced: true
    resource: replicasets
    shortNames:
    - rs
    singular: replicaset
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - all
    group: apps
    kind: StatefulSet
    namespaced: true
    resource: statefulsets
    shortNames:
    - sts
    singular: statefulset
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: events.k8s.io
    kind: Event
    namespaced: true
    resource: events
    shortNames:
    - ev
    singular: event
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: authentication.k8s.io
    kind: SelfSubjectReview
    resource: selfsubjectreviews
    singular: selfsubjectreview
    verbs:
    - create
    versions:
    - v1
  - group: authentication.k8s.io
    kind: TokenReview
    resource: tokenreviews
    singular: tokenreview
    verbs:
    - create
    versions:
    - v1
  - group: authorization.k8s.io
    kind: LocalSubjectAccessReview
    namespaced: true
    resource: localsubjectaccessreviews
    singular: localsubjectaccessreview
    verbs:
    - create
    versions:
    - v1
  - group: authorization.k8s.io
    kind: SelfSubjectAccessReview
    resource: selfsubjectaccessreviews
    singular: selfsubjectaccessreview
    verbs:
    - create
    versions:
    - v1
  - group: authorization.k8s.io
    kind: SelfSubjectRulesReview
    resource: selfsubjectrulesreviews
    singular: selfsubjectrulesreview
    verbs:
    - create
    versions:
    - v1
  - group: authorization.k8s.io
    kind: SubjectAccessReview
    resource: subjectaccessreviews
    singular: subjectaccessreview
    verbs:
    - create
    versions:
    - v1
  - categories:
    - all
    group: autoscaling
    kind: HorizontalPodAutoscaler
    namespaced: true
    resource: horizontalpodautoscalers
    shortNames:
    - hpa
    singular: horizontalpodautoscaler
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v2
    - v1
  - categories:
    - all
    group: batch
    kind: CronJob
    namespaced: true
    resource: cronjobs
    shortNames:
    - cj
    singular: cronjob
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - all
    group: batch
    kind: Job
    namespaced: true
    resource: jobs
    singular: job
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: certificates.k8s.io
    kind: CertificateSigningRequest
    resource: certificatesigningrequests
    shortNames:
    - csr
    singular: certificatesigningrequest
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: certificates.k8s.io
    kind: ClusterTrustBundle
    resource: clustertrustbundles
    singular: clustertrustbundle
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: certificates.k8s.io
    kind: PodCertificateRequest
    namespaced: true
    resource: podcertificaterequests
    singular: podcertificaterequest
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: networking.k8s.io
    kind: IngressClass
    resource: ingressclasses
    singular: ingressclass
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: networking.k8s.io
    kind: Ingress
    namespaced: true
    resource: ingresses
    shortNames:
    - ing
    singular: ingress
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: networking.k8s.io
    kind: IPAddress
    resource: ipaddresses
    shortNames:
    - ip
    singular: ipaddress
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: networking.k8s.io
    kind: NetworkPolicy
    namespaced: true
    resource: networkpolicies
    shortNames:
    - netpol
    singular: networkpolicy
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: networking.k8s.io
    kind: ServiceCIDR
    resource: servicecidrs
    singular: servicecidr
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: policy
    kind: PodDisruptionBudget
    namespaced: true
    resource: poddisruptionbudgets
    shortNames:
    - pdb
    singular: poddisruptionbudget
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: rbac.authorization.k8s.io
    kind: ClusterRoleBinding
    resource: clusterrolebindings
    singular: clusterrolebinding
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: rbac.authorization.k8s.io
    kind: ClusterRole
    resource: clusterroles
    singular: clusterrole
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: rbac.authorization.k8s.io
    kind: RoleBinding
    namespaced: true
    resource: rolebindings
    singular: rolebinding
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: rbac.authorization.k8s.io
    kind: Role
    namespaced: true
    resource: roles
    singular: role
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: storage.k8s.io
    kind: CSIDriver
    resource: csidrivers
    singular: csidriver
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: storage.k8s.io
    kind: CSINode
    resource: csinodes
    singular: csinode
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: storage.k8s.io
    kind: CSIStorageCapacity
    namespaced: true
    resource: csistoragecapacities
    singular: csistoragecapacity
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: storage.k8s.io
    kind: StorageClass
    resource: storageclasses
    shortNames:
    - sc
    singular: storageclass
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: storage.k8s.io
    kind: VolumeAttachment
    resource: volumeattachments
    singular: volumeattachment
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: storage.k8s.io
    kind: VolumeAttributesClass
    resource: volumeattributesclasses
    shortNames:
    - vac
    singular: volumeattributesclass
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - api-extensions
    group: admissionregistration.k8s.io
    kind: MutatingAdmissionPolicy
    resource: mutatingadmissionpolicies
    singular: mutatingadmissionpolicy
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - api-extensions
    group: admissionregistration.k8s.io
    kind: MutatingAdmissionPolicyBinding
    resource: mutatingadmissionpolicybindings
    singular: mutatingadmissionpolicybinding
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - api-extensions
    group: admissionregistration.k8s.io
    kind: MutatingWebhookConfiguration
    resource: mutatingwebhookconfigurations
    singular: mutatingwebhookconfiguration
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - api-extensions
    group: admissionregistration.k8s.io
    kind: ValidatingAdmissionPolicy
    resource: validatingadmissionpolicies
    singular: validatingadmissionpolicy
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - api-extensions
    group: admissionregistration.k8s.io
    kind: ValidatingAdmissionPolicyBinding
    resource: validatingadmissionpolicybindings
    singular: validatingadmissionpolicybinding
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - api-extensions
    group: admissionregistration.k8s.io
    kind: ValidatingWebhookConfiguration
    resource: validatingwebhookconfigurations
    singular: validatingwebhookconfiguration
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - categories:
    - api-extensions
    group: apiextensions.k8s.io
    kind: CustomResourceDefinition
    resource: customresourcedefinitions
    shortNames:
    - crd
    - crds
    singular: customresourcedefinition
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: scheduling.k8s.io
    kind: PriorityClass
    resource: priorityclasses
    shortNames:
    - pc
    singular: priorityclass
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: coordination.k8s.io
    kind: Lease
    namespaced: true
    resource: leases
    singular: lease
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: node.k8s.io
    kind: RuntimeClass
    resource: runtimeclasses
    singular: runtimeclass
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  - group: discovery.k8s.io
    kind: EndpointSlice
    namespaced: true
    resource: endpointslices
    singular: endpointslice
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
    versions:
    - v1
  listed:
  - kind: ConfigMap
    namespace: shop
  - kind: Endpoints
    namespace: shop
  - kind: Event
    namespace: shop
  - kind: LimitRange
    namespace: shop
  - kind: Namespace
  - kind: Node
  - kind: PersistentVolume
  - kind: PersistentVolumeClaim
    namespace: shop
  - kind: Pod
    namespace: shop
  - kind: PodTemplate
    namespace: shop
  - kind: ReplicationController
    namespace: shop
  - kind: ResourceQuota
    namespace: shop
  - kind: Secret
    namespace: shop
  - kind: Service
    namespace: shop
  - kind: ServiceAccount
    namespace: shop
  - group: admissionregistration.k8s.io
    kind: MutatingAdmissionPolicy
  - group: admissionregistration.k8s.io
    kind: MutatingAdmissionPolicyBinding
  - group: admissionregistration.k8s.io
    kind: MutatingWebhookConfiguration
  - group: admissionregistration.k8s.io
    kind: ValidatingAdmissionPolicy
  - group: admissionregistration.k8s.io
    kind: ValidatingAdmissionPolicyBinding
  - group: admissionregistration.k8s.io
    kind: ValidatingWebhookConfiguration
  - group: apiextensions.k8s.io
    kind: CustomResourceDefinition
  - group: apps
    kind: ControllerRevision
    namespace: shop
  - group: apps
    kind: DaemonSet
    namespace: shop
  - group: apps
    kind: Deployment
    namespace: shop
  - group: apps
    kind: ReplicaSet
    namespace: shop
  - group: apps
    kind: StatefulSet
    namespace: shop
  - group: autoscaling
    kind: HorizontalPodAutoscaler
    namespace: shop
  - group: batch
    kind: CronJob
    namespace: shop
  - group: batch
    kind: Job
    namespace: shop
  - group: certificates.k8s.io
    kind: CertificateSigningRequest
  - group: certificates.k8s.io
    kind: ClusterTrustBundle
  - group: certificates.k8s.io
    kind: PodCertificateRequest
    namespace: shop
  - group: coordination.k8s.io
    kind: Lease
    namespace: shop
  - group: discovery.k8s.io
    kind: EndpointSlice
    namespace: shop
  - group: networking.k8s.io
    kind: IPAddress
  - group: networking.k8s.io
    kind: Ingress
    namespace: shop
  - group: networking.k8s.io
    kind: IngressClass
  - group: networking.k8s.io
    kind: NetworkPolicy
    namespace: shop
  - group: networking.k8s.io
    kind: ServiceCIDR
  - group: node.k8s.io
    kind: RuntimeClass
  - group: policy
    kind: PodDisruptionBudget
    namespace: shop
  - group: rbac.authorization.k8s.io
    kind: ClusterRole
  - group: rbac.authorization.k8s.io
    kind: ClusterRoleBinding
  - group: rbac.authorization.k8s.io
    kind: Role
    namespace: shop
  - group: rbac.authorization.k8s.io
    kind: RoleBinding
    namespace: shop
  - group: scheduling.k8s.io
    kind: PriorityClass
  - group: storage.k8s.io
    kind: CSIDriver
  - group: storage.k8s.io
    kind: CSINode
  - group: storage.k8s.io
    kind: CSIStorageCapacity
    namespace: shop
  - group: storage.k8s.io
    kind: StorageClass
  - group: storage.k8s.io
    kind: VolumeAttachment
  - group: storage.k8s.io
    kind: VolumeAttributesClass
  time: "2026-12-30T08:32:03Z"
  version: 1
kind: List
