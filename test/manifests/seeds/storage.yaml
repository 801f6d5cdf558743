apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: bound, annotations: {a: b}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}, storageClassName: manifests, volumeName: disk, volumeAttributesClassName: fast}
status:
  {phase: Bound, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, allocatedResources: {storage: 2Gi}, allocatedResourceStatuses: {storage: NodeResizePending},
  conditions: [{type: Resizing, status: "True"}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: copy}
spec:
  {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}, volumeMode: Block, selector: {matchLabels: {app: web}},
  dataSource: {kind: PersistentVolumeClaim, name: bound}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: filled}
spec: {accessModes: [ReadOnlyMany], resources: {requests: {storage: 1Gi}}, dataSourceRef: {apiGroup: example.com, kind: Backup, name: a}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: driver}
spec:
  {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: manifests, persistentVolumeReclaimPolicy: Delete, mountOptions: [ro], claimRef: {namespace: default, name: a},
  volumeAttributesClassName: fast, csi: {driver: disk.example.com, volumeHandle: a, nodeStageSecretRef: {name: keys, namespace: default}}}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local}
spec:
  {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /data},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [far]}]}]}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: host}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], persistentVolumeReclaimPolicy: Recycle, hostPath: {path: /data}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: nfs}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], nfs: {server: example.com, path: /a}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: iscsi}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], iscsi: {targetPortal: example.com, iqn: "iqn.2001-04.com.example:a", lun: 1, secretRef: {name: keys, namespace: default}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: disk.example.com
parameters: {type: ssd}
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a, b]}]}]
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: fast}, driverName: disk.example.com, parameters: {iops: "100"}}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disk.example.com}
spec: {attachRequired: false, fsGroupPolicy: File, volumeLifecycleModes: [Persistent, Ephemeral], tokenRequests: [{audience: a, expirationSeconds: 600}]}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: far}, spec: {drivers: [{name: disk.example.com, nodeID: far, topologyKeys: [zone], allocatable: {count: 8}}]}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: a}, storageClassName: fast, capacity: 1Ti, maximumVolumeSize: 1Gi, nodeTopology: {matchLabels: {zone: a}}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: named}
spec: {attacher: disk.example.com, nodeName: far, source: {persistentVolumeName: driver}}
status: {attached: true, attachmentMetadata: {a: b}, detachError: {message: busy}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: inline}
spec: {attacher: disk.example.com, nodeName: far, source: {inlineVolumeSpec: {accessModes: [ReadWriteOnce], csi: {driver: disk.example.com, volumeHandle: a}}}}
