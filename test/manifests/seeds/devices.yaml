apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.example.com}
spec:
  selectors: [{cel: {expression: 'device.driver == "gpu.example.com"'}}]
  config: [{opaque: {driver: gpu.example.com, parameters: {kind: GpuConfig, sharing: TimeSlicing}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: allocated, finalizers: [resource.kubernetes.io/delete-protection]}
spec: {devices: {requests: [{name: card, exactly: {deviceClassName: gpu.example.com}}]}}
status:
  allocation:
    devices: {results: [{request: card, driver: gpu.example.com, pool: node-1, device: gpu-0}]}
    nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [node-1]}]}]}
  reservedFor: [{resource: pods, name: trainer, uid: 0c4f5e0a-6a3b-4c57-9d53-1f1d6f3c2a10}]
  devices:
  - driver: gpu.example.com
    pool: node-1
    device: gpu-0
    conditions: [{type: Ready, status: "True", reason: Prepared, message: "", lastTransitionTime: "2019-01-01T00:00:00Z"}]
    data: {temperature: 40}
    networkData: {interfaceName: net1, hardwareAddress: "5a:9f:d8:84:fb:51", ips: [192.0.2.5/24]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: pending}
spec:
  devices:
    requests:
    - {name: all, exactly: {deviceClassName: nic, allocationMode: All}}
    - name: card
      firstAvailable:
      - {name: large, deviceClassName: gpu, selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].model == "large"'}}]}
      - {name: small, deviceClassName: gpu, count: 2}
    constraints: [{requests: [all, card/small], matchAttribute: example.com/numa}]
    config: [{requests: [card], opaque: {driver: gpu.example.com, parameters: {sharing: None}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: card}
spec:
  metadata: {labels: {team: ml}, annotations: {a: b}}
  spec:
    devices:
      requests: [{name: card, exactly: {deviceClassName: gpu, count: 2, selectors: [{cel: {expression: "true"}}]}}]
      constraints: [{matchAttribute: example.com/numa}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: node-1-gpus}
spec:
  driver: gpu.example.com
  nodeName: node-1
  pool: {name: node-1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: {model: {string: large}, index: {int: 0}, shared: {bool: true}, example.com/firmware: {version: 1.2.3}}
    capacity: {memory: {value: 80Gi}}
  - {name: gpu-1}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: rack}
spec:
  driver: nic.example.com
  nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, values: [a]}]}]}
  pool: {name: racks/a, generation: 0, resourceSliceCount: 2}
  devices: [{name: port-0}]
