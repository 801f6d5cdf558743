- name: FlowSchema
  object:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: FlowSchema
    spec:
      priorityLevelConfiguration: {name: global-default}
      rules:
      - subjects: [{kind: User, user: {name: nobody}}]
        resourceRules: [{verbs: [get], apiGroups: [""], resources: [pods], namespaces: [a]}]
        nonResourceRules: [{verbs: [get], nonResourceURLs: [/a]}]
  steps:
  - create: {spec: null}
  - create: {spec: {matchingPrecedence: -1, distinguisherMethod: {type: Odd}, priorityLevelConfiguration: {name: A_}}}
  - create: {spec: {matchingPrecedence: 1, distinguisherMethod: {}}}
  - create: {spec: {matchingPrecedence: 10001, rules: [{}]}}
  - create: {spec.rules.0.subjects: [{}, {kind: Odd, user: {}}, {kind: User}, {kind: Group}, {kind: ServiceAccount}]}
  - create: {spec.rules.0.subjects: [{kind: User, user: {}, group: {}, serviceAccount: {}}, {kind: Group, user: {}, group: {}}]}
  - create: {spec.rules.0.subjects: [{kind: ServiceAccount, serviceAccount: {}}, {kind: ServiceAccount, serviceAccount: {name: A_, namespace: "*"}}]}
  - create: {spec.rules.0.resourceRules: [{}], spec.rules.0.nonResourceRules: [{}]}
  - create: {spec.rules.0.resourceRules.0: {verbs: ["*", odd], apiGroups: ["*", a], resources: ["*", a], namespaces: ["*", A]}}
  - create: {spec.rules.0.resourceRules.0: {verbs: [get, odd], namespaces: [A, ""]}}
  - create: {spec.rules.0.nonResourceRules.0: {verbs: [post], nonResourceURLs: ["", a, "/a b", //a, /a*, /*/a, /*/*, /, /*, /a/*]}}
  - create: {spec.rules.0.nonResourceRules.0: {verbs: ["*", get], nonResourceURLs: ["*", a]}}
  - create: {metadata.name: A_, metadata.finalizers: [bare]}
- name: PriorityLevelConfiguration
  object:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}
  steps:
  - traits
  - table
  - patch: {spec.limited: {nominalConcurrencyShares: 0, limitResponse: {type: Reject, queuing: null}}}
  - table
  - patch status: {status.conditions: [{type: A, status: Odd}], metadata.labels.a: b, metadata.finalizers: [bare], spec.type: Odd}
  - update status: {status.conditions: [{}, {type: A}, {type: A}]}
  - create: {spec: null}
  - create: {spec: {type: Exempt, exempt: {nominalConcurrencyShares: -1, lendablePercent: 101}}}
  - create: {spec: {type: Exempt, exempt: {}, limited: null}}
  - create: {spec: {limited: null, exempt: {}}}
  - create: {spec.limited: {nominalConcurrencyShares: -1, lendablePercent: -1, borrowingLimitPercent: -1, limitResponse: null}}
  - create: {spec.limited.limitResponse.type: Reject}
  - create: {spec.limited.limitResponse.type: Odd}
  - create: {spec.limited.limitResponse.queuing: null}
  - create: {spec.limited.limitResponse.queuing: {queues: -1, handSize: -1, queueLengthLimit: -1}}
  - create: {spec.limited.limitResponse.queuing: {queues: 4}}
  - create: {spec.limited.limitResponse.queuing: {queues: 10000001}}
