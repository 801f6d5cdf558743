- name: PersistentVolume vendors
  object: {apiVersion: v1, kind: PersistentVolume, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}}
  steps:
  - create: {spec.gcePersistentDisk: {pdName: a, partition: 256}}
  - create: {spec.awsElasticBlockStore: {volumeID: a, partition: -1}}
  - create: {spec.glusterfs: {endpoints: a, path: b, endpointsNamespace: ""}}
  - create: {spec.glusterfs: {endpoints: a, path: b, endpointsNamespace: A}}
  - create: {spec.cinder: {volumeID: a, secretRef: {}}}
  - create: {spec.cinder: {volumeID: a, secretRef: {namespace: a, name: b}}}
  - create: {spec.fc: {targetWWNs: [a]}}
  - create: {spec.fc: {targetWWNs: [a], wwids: [b], lun: 256}}
  - create: {spec.flocker: {datasetName: a/b, datasetUUID: c}}
  - create: {spec.flexVolume: {driver: a, options: {kubernetes.io/a: b, example.com/a: b}, secretRef: {}}}
  - create: {spec.azureFile: {secretName: a, shareName: b, secretNamespace: ""}}
  - create: {spec.azureDisk: {diskName: a, diskURI: "https://a", kind: Managed, cachingMode: Odd}}
  - create: {spec.azureDisk: {diskName: a, diskURI: "https://a", kind: Odd}}
  - create: {spec.quobyte: {registry: a, volume: b}}
  - create: {spec.quobyte: {registry: "a:1", volume: b, tenant: <a*65>}}
  - create: {spec.quobyte: {registry: "a:1", volume: b}}
  - create: {spec.storageos: {volumeName: A, volumeNamespace: B, secretRef: {}}}
  - create: {spec.storageos: {volumeName: a}}
  - create: {spec.scaleIO: {gateway: a, system: b, volumeName: c}}
  - create: {spec.rbd: {monitors: [a], image: b, secretRef: {}}}
  - create: {spec.photonPersistentDisk: {pdID: a}}
  - create: {spec.flocker: {datasetName: a}}
  - create: {spec.iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", chapAuthSession: true, initiatorName: odd}}
  - create: {spec.iscsi: {targetPortal: <a*63>, iqn: "iqn.2001-04.com.example:a", secretRef: {}, initiatorName: "iqn.2001-04.com.example:b"}}
  - create: {spec: {gcePersistentDisk: {}, csi: {}}}
  - create: {spec: {rbd: {}, nfs: {}}}
  - create: {spec.csi: {driver: a, volumeHandle: b, nodeStageSecretRef: {name: A}}}
  - create: {spec.hostPath.path: /a, spec.nodeAffinity.required.nodeSelectorTerms: [{matchExpressions: [{key: beta.kubernetes.io/os, operator: In, values: [linux]}]}]}
- name: StorageClass topologies
  object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: a}
  steps:
  - create: {allowedTopologies: [{matchLabelExpressions: [{key: a, values: [b]}, {key: failure-domain.beta.kubernetes.io/zone, values: [b]}]}]}
  - try: {metadata.labels.a: b}
- name: CSIStorageCapacity topology
  object: {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, storageClassName: a}
  steps:
  - create: {nodeTopology: {matchLabels: {beta.kubernetes.io/os: linux}, matchExpressions: [{key: beta.kubernetes.io/arch, operator: Exists}]}}
- name: RuntimeClass node selector
  object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a}
  steps:
  - create: {scheduling.nodeSelector: {beta.kubernetes.io/os: linux}}
- name: VolumeAttachment of an inline volume
  object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: a, nodeName: b, source: {inlineVolumeSpec: {
    accessModes: [ReadWriteOnce], csi: {driver: a, volumeHandle: b}}}}}
  steps:
  - table
  - try: {spec.source.inlineVolumeSpec.csi.fsType: xfs}
  - create: {spec.source.inlineVolumeSpec: {accessModes: null, csi: null}}
  - create: {spec.source.inlineVolumeSpec: {capacity: {storage: 1}, claimRef: {name: a}, storageClassName: a, nodeAffinity: {}}}
  - create: {spec.source.inlineVolumeSpec: {persistentVolumeReclaimPolicy: Delete, volumeMode: Block, accessModes: [Odd]}}
  - create: {spec.source.inlineVolumeSpec: {persistentVolumeReclaimPolicy: Retain, volumeMode: Filesystem}}
  - create: {spec.source.inlineVolumeSpec: {csi: {driver: "a b", volumeHandle: ""}, volumeAttributesClassName: A}}
  - create: {spec.source.inlineVolumeSpec: {csi: null, hostPath: {path: /a}}}
