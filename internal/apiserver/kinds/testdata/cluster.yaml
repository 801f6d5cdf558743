- name: Node
  object: {apiVersion: v1, kind: Node}
  steps:
  - traits
  - table
  - create: {spec: {podCIDR: 10.1.0.0/24, providerID: a, unschedulable: true}, metadata.labels: {node-role.kubernetes.io/b: "", kubernetes.io/role: a}, status: {capacity: {cpu: 100u}, conditions: [{type: Ready, status: "False"}], addresses: [{type: InternalIP, address: 10.0.0.1}]}}
  - table
  - select: spec.unschedulable=true spec.unschedulable=false spec.podCIDR=a
  - try: {spec: {podCIDR: 10.2.0.0/24, providerID: b}}
  - try status: {status.addresses.1: {type: InternalIP, address: 10.0.0.1}, status.capacity: {pods: 500m, cpu: -1}}
  - create: {spec.podCIDRs: [10.1.0.0/24, 10.2.0.0/24]}
  - create: {spec.podCIDR: odd}
  - create: {spec.podCIDR: 10.1.0.1/24}
  - create: {spec.externalID: a, spec.configSource.configMap: {namespace: a, name: b, kubeletConfigKey: c}}
  - try: {spec.externalID: b}
  - try: {spec.configSource.configMap: {namespace: a, name: b, kubeletConfigKey: c}}
  - try status: {spec.unschedulable: true, metadata.labels.a: b}
  - create: {spec.taints: [{key: "a b", value: "a b"}, {key: a, effect: Odd}, {key: a, effect: Odd}]}
- name: PriorityClass
  object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1}
  steps:
  - traits
  - table
  - try: {value: 2, preemptionPolicy: Never}
  - try: {description: a}
  - create: {value: 1000000001, preemptionPolicy: Odd}
  - create: {metadata.name: system-a}
- name: PodDisruptionBudget
  object: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1, selector: {}}}
  steps:
  - traits
  - table
  - try: {spec.minAvailable: 50%}
  - try status: {status.expectedPods: 1, metadata.labels.a: b}
  - try: {spec.selector: null}
  - try status: {status: {disruptionsAllowed: -1, expectedPods: -1, conditions: [{type: A, status: Odd}]}}
  - create: {spec: {minAvailable: -1, maxUnavailable: 101%, unhealthyPodEvictionPolicy: Odd, selector: {matchLabels: {"a b": c}}}}
  - create: {spec.minAvailable: odd}
  - create: {spec: null}
- name: RuntimeClass
  object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a}
  steps:
  - traits
  - table
  - try: {handler: b}
  - create: {handler: A, overhead.podFixed: {odd: -1}, scheduling: {nodeSelector: {"a b": c}, tolerations: [{operator: Odd}]}}
