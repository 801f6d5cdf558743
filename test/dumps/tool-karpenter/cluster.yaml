apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata: {name: app, uid: namespace-app}
  spec:
    finalizers: [kubernetes]
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: karpenter, namespace: kube-system, uid: deployment-karpenter}
  spec:
    template:
      spec:
        containers:
        - {name: main, image: 'example.com/controller:1'}
  status: {readyReplicas: 1}
- apiVersion: karpenter.sh/v1
  kind: NodePool
  metadata: {name: spot, uid: nodepool-spot}
- apiVersion: karpenter.sh/v1
  kind: NodePool
  metadata: {name: batch, uid: nodepool-batch}
- apiVersion: karpenter.k8s.aws/v1
  kind: EC2NodeClass
  metadata:
    name: old
    uid: ec2nodeclass-old
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [karpenter.k8s.aws/termination]
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: calm
    uid: nodeclaim-calm
    finalizers: [karpenter.sh/termination]
    ownerReferences:
    - {apiVersion: karpenter.sh/v1, kind: NodePool, name: spot, uid: nodepool-spot, blockOwnerDeletion: true}
  spec:
    nodeClassRef: {name: old}
  status: {nodeName: calm}
- apiVersion: v1
  kind: Node
  metadata:
    name: calm
    uid: node-calm
    finalizers: [karpenter.sh/termination]
    ownerReferences:
    - {apiVersion: karpenter.sh/v1, kind: NodeClaim, name: calm, uid: nodeclaim-calm, blockOwnerDeletion: true}
  status:
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata: {name: web, namespace: app, uid: pod-web}
  spec:
    nodeName: calm
    volumes:
    - name: data
      persistentVolumeClaim: {claimName: web}
  status: {phase: Running}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: web
    namespace: app
    uid: persistentvolumeclaim-web
    finalizers: [kubernetes.io/pvc-protection]
  spec: {volumeName: web}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: web
    uid: persistentvolume-web
    finalizers: [kubernetes.io/pv-protection, external-attacher/disks-example-com]
    annotations: {pv.kubernetes.io/provisioned-by: disks.example.com}
  spec:
    capacity: {storage: 1Gi}
    csi: {driver: disks.example.com, volumeHandle: web}
    persistentVolumeReclaimPolicy: Delete
    claimRef: {namespace: app, name: web, uid: persistentvolumeclaim-web}
  status: {phase: Bound}
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata:
    name: csi-web
    uid: volumeattachment-csi-web
    finalizers: [external-attacher/disks-example-com]
  spec:
    attacher: disks.example.com
    nodeName: calm
    source: {persistentVolumeName: web}
  status: {attached: true}
- apiVersion: v1
  kind: Pod
  metadata: {name: agent, namespace: app, uid: pod-agent}
  spec:
    nodeName: calm
    tolerations:
    - {operator: Exists}
  status: {phase: Running}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: busy
    uid: nodeclaim-busy
    finalizers: [karpenter.sh/termination]
    ownerReferences:
    - {apiVersion: karpenter.sh/v1, kind: NodePool, name: batch, uid: nodepool-batch, blockOwnerDeletion: true}
  spec:
    nodeClassRef: {name: default}
  status: {nodeName: busy}
- apiVersion: v1
  kind: Node
  metadata:
    name: busy
    uid: node-busy
    finalizers: [karpenter.sh/termination]
    ownerReferences:
    - {apiVersion: karpenter.sh/v1, kind: NodeClaim, name: busy, uid: nodeclaim-busy, blockOwnerDeletion: true}
  status:
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: training
    namespace: app
    uid: pod-training
    annotations: {karpenter.sh/do-not-disrupt: 'true'}
  spec: {nodeName: busy}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: idle, namespace: app, uid: pod-idle}
  spec: {nodeName: busy}
  status: {phase: Running}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: limited
    uid: nodeclaim-limited
    finalizers: [karpenter.sh/termination]
    ownerReferences:
    - {apiVersion: karpenter.sh/v1, kind: NodePool, name: batch, uid: nodepool-batch, blockOwnerDeletion: true}
  spec:
    nodeClassRef: {name: default}
    terminationGracePeriod: 1h
  status: {nodeName: limited}
- apiVersion: v1
  kind: Node
  metadata:
    name: limited
    uid: node-limited
    finalizers: [karpenter.sh/termination]
    ownerReferences:
    - {apiVersion: karpenter.sh/v1, kind: NodeClaim, name: limited, uid: nodeclaim-limited, blockOwnerDeletion: true}
  status:
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: render
    namespace: app
    uid: pod-render
    annotations: {karpenter.sh/do-not-disrupt: 'true'}
  spec: {nodeName: limited}
  status: {phase: Running}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: draining
    uid: nodeclaim-draining
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [karpenter.sh/termination]
    ownerReferences:
    - {apiVersion: karpenter.sh/v1, kind: NodePool, name: batch, uid: nodepool-batch, blockOwnerDeletion: true}
  spec:
    nodeClassRef: {name: default}
  status: {nodeName: draining}
- apiVersion: v1
  kind: Node
  metadata:
    name: draining
    uid: node-draining
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [karpenter.sh/termination]
    ownerReferences:
    - {apiVersion: karpenter.sh/v1, kind: NodeClaim, name: draining, uid: nodeclaim-draining, blockOwnerDeletion: true}
  status:
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: db
    namespace: app
    uid: pod-db
    labels: {app: db}
  spec: {nodeName: draining}
  status: {phase: Running}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: db, namespace: app, uid: poddisruptionbudget-db}
  spec:
    selector:
      matchLabels: {app: db}
  status: {disruptionsAllowed: 0, currentHealthy: 1, expectedPods: 1}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: nodepools.karpenter.sh, uid: customresourcedefinition-nodepools.karpenter.sh}
  spec:
    group: karpenter.sh
    names: {kind: NodePool, plural: nodepools}
    scope: Cluster
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: ec2nodeclasses.karpenter.k8s.aws, uid: customresourcedefinition-ec2nodeclasses.karpenter.k8s.aws}
  spec:
    group: karpenter.k8s.aws
    names: {kind: EC2NodeClass, plural: ec2nodeclasses}
    scope: Cluster
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: nodeclaims.karpenter.sh, uid: customresourcedefinition-nodeclaims.karpenter.sh}
  spec:
    group: karpenter.sh
    names: {kind: NodeClaim, plural: nodeclaims}
    scope: Cluster
    versions:
    - {name: v1, served: true, storage: true}
