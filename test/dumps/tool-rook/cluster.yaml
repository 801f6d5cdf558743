apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata: {name: ceph, uid: namespace-ceph}
  spec:
    finalizers: [kubernetes]
- apiVersion: v1
  kind: Namespace
  metadata: {name: lab, uid: namespace-lab}
  spec:
    finalizers: [kubernetes]
- apiVersion: v1
  kind: Namespace
  metadata: {name: old, uid: namespace-old}
  spec:
    finalizers: [kubernetes]
- apiVersion: v1
  kind: Namespace
  metadata: {name: app, uid: namespace-app}
  spec:
    finalizers: [kubernetes]
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: rook-ceph-operator, namespace: rook, uid: deployment-rook-ceph-operator}
  spec:
    template:
      spec:
        containers:
        - {name: main, image: 'example.com/ceph:1'}
  status: {readyReplicas: 1}
- apiVersion: ceph.rook.io/v1
  kind: CephCluster
  metadata:
    name: main
    namespace: ceph
    uid: cephcluster-main
    finalizers: [cephcluster.ceph.rook.io]
- apiVersion: v1
  kind: Secret
  metadata:
    name: rook-ceph-mon
    namespace: ceph
    uid: secret-rook-ceph-mon
    finalizers: [ceph.rook.io/disaster-protection]
    ownerReferences:
    - {apiVersion: ceph.rook.io/v1, kind: CephCluster, name: main, uid: cephcluster-main, blockOwnerDeletion: true, controller: true}
- apiVersion: ceph.rook.io/v1
  kind: CephBlockPool
  metadata:
    name: fast
    namespace: ceph
    uid: cephblockpool-fast
    finalizers: [cephblockpool.ceph.rook.io]
- apiVersion: ceph.rook.io/v1
  kind: CephBlockPool
  metadata:
    name: empty
    namespace: ceph
    uid: cephblockpool-empty
    finalizers: [cephblockpool.ceph.rook.io]
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: data
    namespace: app
    uid: persistentvolumeclaim-data
    finalizers: [kubernetes.io/pvc-protection]
  spec: {volumeName: data}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: data
    uid: persistentvolume-data
    finalizers: [kubernetes.io/pv-protection]
    annotations: {pv.kubernetes.io/provisioned-by: rook.rbd.csi.ceph.com}
  spec:
    capacity: {storage: 1Gi}
    csi:
      driver: rook.rbd.csi.ceph.com
      volumeHandle: data
      volumeAttributes: {clusterID: ceph, pool: fast}
    persistentVolumeReclaimPolicy: Delete
    claimRef: {namespace: app, name: data, uid: persistentvolumeclaim-data}
  status: {phase: Bound}
- apiVersion: ceph.rook.io/v1
  kind: CephFilesystem
  metadata:
    name: kept
    namespace: ceph
    uid: cephfilesystem-kept
    finalizers: [cephfilesystem.ceph.rook.io]
  spec: {preserveFilesystemOnDelete: true}
- apiVersion: ceph.rook.io/v1
  kind: CephFilesystem
  metadata:
    name: shared
    namespace: ceph
    uid: cephfilesystem-shared
    finalizers: [cephfilesystem.ceph.rook.io]
- apiVersion: ceph.rook.io/v1
  kind: CephObjectStore
  metadata:
    name: s3
    namespace: ceph
    uid: cephobjectstore-s3
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [cephobjectstore.ceph.rook.io]
  status:
    conditions:
    - {type: DeletionIsBlocked, status: 'True'}
- apiVersion: ceph.rook.io/v1
  kind: CephCluster
  metadata:
    name: scratch
    namespace: lab
    uid: cephcluster-scratch
    finalizers: [cephcluster.ceph.rook.io]
  spec:
    cleanupPolicy: {confirmation: yes-really-destroy-data}
- apiVersion: v1
  kind: Secret
  metadata:
    name: mon
    namespace: lab
    uid: secret-mon
    finalizers: [ceph.rook.io/disaster-protection]
    ownerReferences:
    - {apiVersion: ceph.rook.io/v1, kind: CephCluster, name: scratch, uid: cephcluster-scratch, blockOwnerDeletion: true, controller: true}
- apiVersion: ceph.rook.io/v1
  kind: CephCluster
  metadata:
    name: retired
    namespace: old
    uid: cephcluster-retired
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [cephcluster.ceph.rook.io]
- apiVersion: ceph.rook.io/v1
  kind: CephBlockPool
  metadata:
    name: last
    namespace: old
    uid: cephblockpool-last
    finalizers: [cephblockpool.ceph.rook.io]
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: cephclusters.ceph.rook.io, uid: customresourcedefinition-cephclusters.ceph.rook.io}
  spec:
    group: ceph.rook.io
    names: {kind: CephCluster, plural: cephclusters}
    scope: Namespaced
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: cephblockpools.ceph.rook.io, uid: customresourcedefinition-cephblockpools.ceph.rook.io}
  spec:
    group: ceph.rook.io
    names: {kind: CephBlockPool, plural: cephblockpools}
    scope: Namespaced
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: cephfilesystems.ceph.rook.io, uid: customresourcedefinition-cephfilesystems.ceph.rook.io}
  spec:
    group: ceph.rook.io
    names: {kind: CephFilesystem, plural: cephfilesystems}
    scope: Namespaced
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: cephobjectstores.ceph.rook.io, uid: customresourcedefinition-cephobjectstores.ceph.rook.io}
  spec:
    group: ceph.rook.io
    names: {kind: CephObjectStore, plural: cephobjectstores}
    scope: Namespaced
    versions:
    - {name: v1, served: true, storage: true}
