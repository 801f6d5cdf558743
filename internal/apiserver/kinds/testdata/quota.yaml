- name: ResourceQuota
  object: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {pods: 1}}}
  steps:
  - traits
  - patch status: {status: {hard: {pods: 2, limits.cpu: 1, cpu: 1}, used: {pods: 1}}}
  - table
  - try status: {status.used: {odd: -1}}
  - try: {spec.scopes: [BestEffort]}
  - create: {spec.hard: {pods: 500m, storage: 1, odd: -1, count/a.b: 1, requests.hugepages-2Mi: 1}}
  - create: {spec.scopes: [Odd]}
  - create: {spec.scopes: [Terminating, NotTerminating]}
  - create: {spec.scopes: [BestEffort], spec.hard.cpu: 1}
  - create: {spec.scopeSelector.matchExpressions: [{scopeName: Odd, operator: Odd}, {scopeName: PriorityClass, operator: In}]}
  - create: {spec.scopeSelector.matchExpressions: [{scopeName: BestEffort, operator: DoesNotExist, values: [a]}]}
- name: LimitRange
  object: {apiVersion: v1, kind: LimitRange}
  steps:
  - traits
  - table
  - create: {spec.limits: [{type: Container, max: {cpu: "2"}, min: {memory: 1Mi}}]}
  - create: {spec.limits: [{type: Odd}, {type: Odd}, {type: PersistentVolumeClaim}, {type: Pod, default: {cpu: 1}, max: {storage: 1}}]}
  - create: {spec.limits: [{type: Container, max: {cpu: 1}, min: {cpu: 2}, maxLimitRequestRatio: {cpu: 3, memory: 500m}}]}
  - create: {spec.limits: [{type: Container, default: {cpu: 1, a.b/c: 2}, defaultRequest: {cpu: 2, a.b/c: 1}}]}
