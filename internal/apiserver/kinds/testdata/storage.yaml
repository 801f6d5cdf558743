- name: StorageClass
  object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/a}
  steps:
  - traits
  - table
  - try: {provisioner: b, parameters.a: b, reclaimPolicy: Retain, volumeBindingMode: WaitForFirstConsumer}
  - patch: {allowVolumeExpansion: true, metadata.annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
  - table
  - create: {provisioner: "", reclaimPolicy: Recycle, volumeBindingMode: Odd, parameters: {"": a}}
  - create: {provisioner: "a b", allowedTopologies: [{matchLabelExpressions: [{key: "a b"}, {key: a, values: [b, b]}, {key: a, values: [c]}]}]}
  - create: {allowedTopologies: [{matchLabelExpressions: [{key: a, values: [b, c]}]}, {matchLabelExpressions: [{key: a, values: [c, b]}]}]}
- name: VolumeAttributesClass
  object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: a, parameters: {a: b}}
  steps:
  - traits
  - table
  - try: {driverName: b, parameters.a: c}
  - create: {driverName: "", parameters: null}
- name: CSIDriver
  object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver}
  steps:
  - traits
  - table
  - try: {spec: {attachRequired: false, volumeLifecycleModes: [Ephemeral]}}
  - try: {spec.podInfoOnMount: true}
  - create: {spec: {fsGroupPolicy: Odd, volumeLifecycleModes: [Odd], tokenRequests: [{audience: a, expirationSeconds: 1}, {audience: a}]}}
- name: CSINode
  object: {apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: [{name: a, nodeID: b}]}}
  steps:
  - traits
  - table
  - try: {spec.drivers.0.nodeID: c}
  - create: {spec.drivers: [{name: a, nodeID: <a*257>}, {name: a, nodeID: "", allocatable: {count: -1}, topologyKeys: ["a b", a, a]}]}
- name: CSIStorageCapacity
  object: {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, storageClassName: a}
  steps:
  - traits
  - table
  - try: {storageClassName: b, nodeTopology.matchLabels.a: b}
  - create: {storageClassName: "", capacity: -1}
- name: VolumeAttachment
  object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: a, nodeName: b, source: {persistentVolumeName: c}}}
  steps:
  - traits
  - table
  - try: {spec.nodeName: c}
  - try status: {status.attached: true, metadata.labels.a: b}
  - try status: {status.attachError.message: <a*1025>}
  - create: {spec: null}
