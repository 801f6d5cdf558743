# APIServices are never stored.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.seeds.example.com}
spec:
  group: metrics.seeds.example.com
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 10
  service: {namespace: absent, name: absent}
  caBundle: YQ==
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.local.seeds.example.com}
spec: {group: local.seeds.example.com, version: v1, groupPriorityMinimum: 1000, versionPriority: 100}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: robots}
spec:
  priorityLevelConfiguration: {name: global-default}
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - {kind: ServiceAccount, serviceAccount: {namespace: absent, name: "*"}}
    - {kind: User, user: {name: ann}}
    - {kind: Group, group: {name: team}}
    resourceRules: [{verbs: [get, list], apiGroups: [""], resources: [pods], namespaces: [default], clusterScope: true}]
    nonResourceRules: [{verbs: ["*"], nonResourceURLs: [/healthz, /healthz/*]}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: queued}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 1
    lendablePercent: 50
    borrowingLimitPercent: 100
    limitResponse: {type: Queue, queuing: {queues: 16, handSize: 4}}
status: {conditions: [{type: Ready, status: "True"}]}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: rejecting}
spec: {type: Limited, limited: {limitResponse: {type: Reject}}}
