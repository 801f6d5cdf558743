apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata: {name: db, uid: namespace-db}
  spec:
    finalizers: [kubernetes]
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: snapshot-controller, namespace: csi, uid: deployment-snapshot-controller}
  spec:
    template:
      spec:
        containers:
        - {name: main, image: 'example.com/snapshot-controller:1'}
  status: {readyReplicas: 1}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshot
  metadata:
    name: nightly
    namespace: db
    uid: volumesnapshot-nightly
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection, snapshot.storage.kubernetes.io/volumesnapshot-bound-protection]
  status: {readyToUse: true, boundVolumeSnapshotContentName: nightly}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshotContent
  metadata:
    name: nightly
    uid: volumesnapshotcontent-nightly
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]
  spec:
    deletionPolicy: Delete
    volumeSnapshotRef: {namespace: db, name: nightly, uid: volumesnapshot-nightly}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshot
  metadata:
    name: kept
    namespace: db
    uid: volumesnapshot-kept
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection]
  status: {readyToUse: true, boundVolumeSnapshotContentName: kept}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshotContent
  metadata:
    name: kept
    uid: volumesnapshotcontent-kept
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]
  spec:
    deletionPolicy: Retain
    volumeSnapshotRef: {namespace: db, name: kept, uid: volumesnapshot-kept}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshot
  metadata:
    name: copied
    namespace: db
    uid: volumesnapshot-copied
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection, snapshot.storage.kubernetes.io/volumesnapshot-bound-protection]
  status: {readyToUse: true, boundVolumeSnapshotContentName: copied}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshotContent
  metadata:
    name: copied
    uid: volumesnapshotcontent-copied
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]
  spec:
    deletionPolicy: Delete
    volumeSnapshotRef: {namespace: db, name: copied, uid: another}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshot
  metadata:
    name: source
    namespace: db
    uid: volumesnapshot-source
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection, snapshot.storage.kubernetes.io/volumesnapshot-bound-protection]
  status: {readyToUse: true, boundVolumeSnapshotContentName: source}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshotContent
  metadata:
    name: source
    uid: volumesnapshotcontent-source
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]
  spec:
    deletionPolicy: Delete
    volumeSnapshotRef: {namespace: db, name: source, uid: volumesnapshot-source}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: clone, namespace: db, uid: persistentvolumeclaim-clone}
  spec:
    dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: source}
  status: {phase: Pending}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshot
  metadata:
    name: restoring
    namespace: db
    uid: volumesnapshot-restoring
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection, snapshot.storage.kubernetes.io/volumesnapshot-bound-protection]
  status: {readyToUse: true, boundVolumeSnapshotContentName: restoring}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshotContent
  metadata:
    name: restoring
    uid: volumesnapshotcontent-restoring
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]
  spec:
    deletionPolicy: Delete
    volumeSnapshotRef: {namespace: db, name: restoring, uid: volumesnapshot-restoring}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: rollback, namespace: db, uid: persistentvolumeclaim-rollback}
  spec:
    dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: restoring}
  status: {phase: Pending}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshot
  metadata:
    name: early
    namespace: db
    uid: volumesnapshot-early
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection, snapshot.storage.kubernetes.io/volumesnapshot-bound-protection]
  status: {readyToUse: true, boundVolumeSnapshotContentName: early}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshotContent
  metadata:
    name: early
    uid: volumesnapshotcontent-early
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]
  spec:
    deletionPolicy: Delete
    volumeSnapshotRef: {namespace: db, name: early, uid: volumesnapshot-early}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshotContent
  metadata:
    name: abandoned
    uid: volumesnapshotcontent-abandoned
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]
  spec:
    deletionPolicy: Delete
    volumeSnapshotRef: {namespace: db, name: abandoned, uid: volumesnapshot-abandoned}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshot
  metadata:
    name: failing
    namespace: db
    uid: volumesnapshot-failing
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshot-bound-protection]
  status: {readyToUse: true, boundVolumeSnapshotContentName: failing}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshotContent
  metadata:
    name: failing
    uid: volumesnapshotcontent-failing
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]
    annotations: {snapshot.storage.kubernetes.io/volumesnapshot-being-deleted: 'yes'}
  spec:
    deletionPolicy: Delete
    volumeSnapshotRef: {namespace: db, name: failing, uid: volumesnapshot-failing}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: data
    namespace: db
    uid: persistentvolumeclaim-data
    finalizers: [snapshot.storage.kubernetes.io/pvc-as-source-protection]
  status: {phase: Bound}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshot
  metadata: {name: unready, namespace: db, uid: volumesnapshot-unready}
  spec:
    source: {persistentVolumeClaimName: data}
  status: {readyToUse: false}
- apiVersion: groupsnapshot.storage.k8s.io/v1
  kind: VolumeGroupSnapshot
  metadata:
    name: all
    namespace: db
    uid: volumegroupsnapshot-all
    finalizers: [groupsnapshot.storage.kubernetes.io/volumegroupsnapshot-bound-protection]
  status: {boundVolumeGroupSnapshotContentName: all}
- apiVersion: groupsnapshot.storage.k8s.io/v1
  kind: VolumeGroupSnapshotContent
  metadata:
    name: all
    uid: volumegroupsnapshotcontent-all
    finalizers: [groupsnapshot.storage.kubernetes.io/volumegroupsnapshotcontent-bound-protection]
  spec:
    deletionPolicy: Delete
    volumeGroupSnapshotRef: {namespace: db, name: all, uid: volumegroupsnapshot-all}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshot
  metadata:
    name: member
    namespace: db
    uid: volumesnapshot-member
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshot-in-group-protection]
    ownerReferences:
    - {apiVersion: groupsnapshot.storage.k8s.io/v1, kind: VolumeGroupSnapshot, name: all, uid: volumegroupsnapshot-all, blockOwnerDeletion: true,
      controller: true}
  status: {readyToUse: true, boundVolumeSnapshotContentName: member, volumeGroupSnapshotName: all}
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshotContent
  metadata:
    name: member
    uid: volumesnapshotcontent-member
    finalizers: [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]
  spec:
    deletionPolicy: Delete
    volumeSnapshotRef: {namespace: db, name: member, uid: volumesnapshot-member}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: volumesnapshots.snapshot.storage.k8s.io, uid: customresourcedefinition-volumesnapshots.snapshot.storage.k8s.io}
  spec:
    group: snapshot.storage.k8s.io
    names: {kind: VolumeSnapshot, plural: volumesnapshots}
    scope: Namespaced
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: volumesnapshotcontents.snapshot.storage.k8s.io, uid: customresourcedefinition-volumesnapshotcontents.snapshot.storage.k8s.io}
  spec:
    group: snapshot.storage.k8s.io
    names: {kind: VolumeSnapshotContent, plural: volumesnapshotcontents}
    scope: Cluster
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: volumegroupsnapshots.groupsnapshot.storage.k8s.io, uid: customresourcedefinition-volumegroupsnapshots.groupsnapshot.storage.k8s.io}
  spec:
    group: groupsnapshot.storage.k8s.io
    names: {kind: VolumeGroupSnapshot, plural: volumegroupsnapshots}
    scope: Namespaced
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: volumegroupsnapshotcontents.groupsnapshot.storage.k8s.io, uid: customresourcedefinition-volumegroupsnapshotcontents.groupsnapshot.storage.k8s.io}
  spec:
    group: groupsnapshot.storage.k8s.io
    names: {kind: VolumeGroupSnapshotContent, plural: volumegroupsnapshotcontents}
    scope: Cluster
    versions:
    - {name: v1, served: true, storage: true}
