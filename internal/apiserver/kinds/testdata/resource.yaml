- name: DeviceClass
  object: {apiVersion: resource.k8s.io/v1, kind: DeviceClass, spec: {selectors: [{cel: {expression: "true"}}]}}
  steps:
  - traits
  - table
  - try: {metadata.generateName: A}
  - try: {spec.extendedResourceName: example.com/gpu}
  - try: {spec.selectors.0.cel.expression: "false", spec.extendedResourceName: example.com/gpu}
  - create: {spec.selectors: [{}, {cel: {expression: ""}}, {cel: {expression: "1"}}, {cel: {expression: device.odd}}, {cel: {expression: <a*10241>}}]}
  - create: {spec.selectors.0.cel.expression: device.allowMultipleAllocations}
  - create: {spec.selectors.0.cel.expression: "device.attributes.all(a, device.attributes.all(b, device.attributes.all(c, device.attributes.all(d, a == d))))"}
  - create: {spec.config: [{}, {opaque: {}}, {opaque: {driver: A.b, parameters: [1]}}, {opaque: {driver: a_b, parameters: {a: <b*10240>}}}]}
- name: ResourceClaim
  object: {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, spec: {devices: {requests: [{name: a, exactly: {deviceClassName: b}}]}}}
  steps:
  - traits
  - table
  - try: {metadata.generateName: A}
  - try: {spec.devices.requests.0.exactly.count: -1}
  - create: {spec.devices.requests.0.exactly.adminAccess: true}
  - create: {spec.devices.requests.0.exactly: {adminAccess: false, tolerations: [{key: a}], capacity: {requests: {a: 1}}}}
  - create: {spec.devices.requests: [{name: A}, {name: b, exactly: {}, firstAvailable: [{name: c}]}, {name: b, exactly: {allocationMode: Odd}}]}
  - create: {spec.devices.requests: [{name: a, firstAvailable: [{name: b, deviceClassName: C, allocationMode: All, count: 1}, {name: b, count: -1}]}]}
  - create: {spec.devices.requests.0: {exactly: null, firstAvailable: [{name: a}, {name: b}, {name: c}, {name: d}, {name: e}, {name: f}, {name: g}, {name: h}, {name: i}]}}
  - create: {spec.devices.constraints: [{requests: [a, a, b, a/b, a/b/c, A]}, {matchAttribute: a}, {matchAttribute: /}, {matchAttribute: a/1}, {matchAttribute: a/b/c}]}
  - create: {spec.devices.constraints: [{matchAttribute: ""}, {matchAttribute: a/<b*33>}, {distinctAttribute: a/b}], spec.devices.config: [{requests: [b]}]}
- name: ResourceClaim status
  object: {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, spec: {devices: {requests: [{name: a, exactly: {deviceClassName: b}}]}}}
  steps:
  - try status: {status.reservedFor: [{}, {resource: pods, name: a, uid: b}, {resource: pods, name: c, uid: b}], metadata.labels.a: b}
  - try status: {status.allocation: {devices: {results: [{request: b, driver: "", pool: a//B, device: C}], config: [{}, {source: Odd, requests: [b]}]}, nodeSelector: {}}}
  - try status: {status.allocation.devices.results: [{request: a, driver: b, pool: c, device: d, adminAccess: true}]}
  - try status: {status.allocation.devices.results: [{request: a, driver: b, pool: c, device: d, tolerations: [{key: a}], shareID: a, bindingConditions: [a]}]}
  - patch status: {status.allocation.devices.results: [{request: a, driver: b, pool: c, device: d}], metadata.labels.a: b}
  - table
  - try status: {status.allocation.devices.results.0.device: e}
  - try status: {status.devices: [{driver: b, pool: c, device: e}, {driver: b, pool: c, device: d, data: [1]}, {driver: b, pool: c, device: d, conditions: [{type: A}]}]}
  - try status: {status.devices: [{driver: b, pool: c, device: d, networkData: {interfaceName: <a*257>, hardwareAddress: <a*129>, ips: [a, 1.2.3.4/8, 1.2.3.4/8]}}]}
  - patch status: {status.devices: [{driver: b, pool: c, device: d}], status.reservedFor: [{resource: pods, name: a, uid: b}]}
  - table
  - try status: {status.allocation: null, status.reservedFor: null}
  - patch: {metadata.finalizers: [example.com/hold]}
  - delete
  - table
  - try status: {status.reservedFor.1: {resource: pods, name: c, uid: d}}
  - patch: {metadata.finalizers: null}
- name: ResourceClaimTemplate
  object: {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, spec: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: b}}]}}}}
  steps:
  - traits
  - table
  - try: {metadata.generateName: A}
  - try: {spec.metadata.labels.a: "b c"}
  - create: {spec.spec.devices.requests.0.exactly.adminAccess: true}
  - create: {spec.metadata: {name: a, uid: a, finalizers: [a], labels: {"a b": c}}, spec.spec.devices.requests.0.name: ""}
- name: ResourceSlice
  object: {apiVersion: resource.k8s.io/v1, kind: ResourceSlice, spec: {driver: a, nodeName: b, pool: {name: c, resourceSliceCount: 1}, devices: [{name: d}]}}
  steps:
  - traits
  - table
  - select: spec.nodeName=b spec.driver=a spec.driver=b spec.pool.name=c
  - try: {spec.driver: b, spec.nodeName: c, spec.pool.name: d}
  - try: {spec.pool.generation: 2, spec.devices.0: {taints: [{key: a, effect: NoSchedule}], allNodes: true, bindsToNode: true, allowMultipleAllocations: true}}
  - try: {spec.devices.0.bindsToNode: true}
  - try: {metadata.generateName: A}
  - create: {spec: {driver: A, perDeviceNodeSelection: true, sharedCounters: [{name: a}]}}
  - create: {spec: {driver: "", nodeName: "", allNodes: false, pool: {name: <a*254>, generation: -1, resourceSliceCount: 0}}}
  - create: {spec: {allNodes: true, nodeSelector: {nodeSelectorTerms: [{}, {}]}, devices: [{name: a}, {name: a}, {name: B}]}}
  - create: {spec.devices.0.attributes: {a: {}, b: {int: 1, bool: true}, c: {version: "1.2"}, d: {string: <a*65>}, "1": {int: 1}, <e*100>: {int: 1}}}
  - create: {spec.devices.0.capacity: {"": {value: 1}, a/: {value: 1}, b: {value: 1, requestPolicy: {default: 1}}}}
