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
  metadata: {name: disks, namespace: csi, uid: deployment-disks}
  spec:
    template:
      spec:
        containers:
        - {name: main, image: 'example.com/csi-attacher:1'}
  status: {readyReplicas: 1}
- apiVersion: v1
  kind: Node
  metadata: {name: n1, uid: node-n1}
  status:
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: solo
    namespace: app
    uid: persistentvolumeclaim-solo
    finalizers: [kubernetes.io/pvc-protection]
  spec: {volumeName: solo}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: solo
    uid: persistentvolume-solo
    finalizers: [kubernetes.io/pv-protection, external-attacher/disks-example-com]
    annotations: {pv.kubernetes.io/provisioned-by: disks.example.com}
  spec:
    capacity: {storage: 1Gi}
    csi: {driver: disks.example.com, volumeHandle: solo}
    persistentVolumeReclaimPolicy: Delete
    claimRef: {namespace: app, name: solo, uid: persistentvolumeclaim-solo}
  status: {phase: Bound}
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata:
    name: csi-solo
    uid: volumeattachment-csi-solo
    finalizers: [external-attacher/disks-example-com]
  spec:
    attacher: disks.example.com
    nodeName: n1
    source: {persistentVolumeName: solo}
  status: {attached: true}
- apiVersion: v1
  kind: Pod
  metadata: {name: solo, namespace: app, uid: pod-solo}
  spec:
    nodeName: n1
    volumes:
    - name: data
      persistentVolumeClaim: {claimName: solo}
  status: {phase: Running}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: shared
    namespace: app
    uid: persistentvolumeclaim-shared
    finalizers: [kubernetes.io/pvc-protection]
  spec: {volumeName: shared}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: shared
    uid: persistentvolume-shared
    finalizers: [kubernetes.io/pv-protection, external-attacher/disks-example-com]
    annotations: {pv.kubernetes.io/provisioned-by: disks.example.com}
  spec:
    capacity: {storage: 1Gi}
    csi: {driver: disks.example.com, volumeHandle: shared}
    persistentVolumeReclaimPolicy: Delete
    claimRef: {namespace: app, name: shared, uid: persistentvolumeclaim-shared}
  status: {phase: Bound}
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata:
    name: csi-shared
    uid: volumeattachment-csi-shared
    finalizers: [external-attacher/disks-example-com]
  spec:
    attacher: disks.example.com
    nodeName: n1
    source: {persistentVolumeName: shared}
  status: {attached: true}
- apiVersion: v1
  kind: Pod
  metadata: {name: first, namespace: app, uid: pod-first}
  spec:
    nodeName: n1
    volumes:
    - name: data
      persistentVolumeClaim: {claimName: shared}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: second, namespace: app, uid: pod-second}
  spec:
    nodeName: n1
    volumes:
    - name: data
      persistentVolumeClaim: {claimName: shared}
  status: {phase: Running}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: broken
    namespace: app
    uid: persistentvolumeclaim-broken
    finalizers: [kubernetes.io/pvc-protection]
  spec: {volumeName: broken}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: broken
    uid: persistentvolume-broken
    finalizers: [kubernetes.io/pv-protection, external-attacher/disks-example-com]
    annotations: {pv.kubernetes.io/provisioned-by: disks.example.com}
  spec:
    capacity: {storage: 1Gi}
    csi: {driver: disks.example.com, volumeHandle: broken}
    persistentVolumeReclaimPolicy: Delete
    claimRef: {namespace: app, name: broken, uid: persistentvolumeclaim-broken}
  status: {phase: Bound}
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata:
    name: csi-broken
    uid: volumeattachment-csi-broken
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [external-attacher/disks-example-com]
  spec:
    attacher: disks.example.com
    nodeName: n2
    source: {persistentVolumeName: broken}
  status:
    attached: true
    detachError: {message: the machine was not found}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: early
    namespace: app
    uid: persistentvolumeclaim-early
    finalizers: [kubernetes.io/pvc-protection]
  spec: {volumeName: early}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: early
    uid: persistentvolume-early
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [kubernetes.io/pv-protection, external-attacher/disks-example-com, external-provisioner.volume.kubernetes.io/finalizer]
    annotations: {pv.kubernetes.io/provisioned-by: disks.example.com}
  spec:
    capacity: {storage: 1Gi}
    csi: {driver: disks.example.com, volumeHandle: early}
    persistentVolumeReclaimPolicy: Delete
    claimRef: {namespace: app, name: early, uid: persistentvolumeclaim-early}
  status: {phase: Bound}
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata:
    name: csi-early
    uid: volumeattachment-csi-early
    finalizers: [external-attacher/disks-example-com]
  spec:
    attacher: disks.example.com
    nodeName: n1
    source: {persistentVolumeName: early}
  status: {attached: true}
- apiVersion: v1
  kind: Pod
  metadata: {name: early, namespace: app, uid: pod-early}
  spec:
    nodeName: n1
    volumes:
    - name: data
      persistentVolumeClaim: {claimName: early}
  status: {phase: Running}
