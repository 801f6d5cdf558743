{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {settings.yaml: "a: b"}, binaryData: {logo: YQ==}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, data: {a: b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: keys}, data: {a: YQ==}, stringData: {b: c}}
---
{apiVersion: v1, kind: Secret, metadata: {name: tls}, type: kubernetes.io/tls, immutable: true, data: {tls.crt: YQ==, tls.key: YQ==}}
---
{apiVersion: v1, kind: Secret, metadata: {name: registry}, type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: e30=}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}, secrets: [{name: keys}], imagePullSecrets: [{name: registry}], automountServiceAccountToken: false}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {tier: a}}, spec: {finalizers: [example.com/keep]}}
---
apiVersion: v1
kind: Node
metadata: {name: far, annotations: {a: b}}
spec: {podCIDR: 192.0.2.0/24, podCIDRs: [192.0.2.0/24], providerID: a, taints: [{key: a, value: b, effect: NoSchedule}]}
status: {capacity: {cpu: "2", pods: "10"}, conditions: [{type: Ready, status: "True"}], addresses: [{type: Hostname, address: far.invalid}]}
---
apiVersion: v1
kind: Event
metadata: {name: old}
involvedObject: {apiVersion: v1, kind: Pod, name: web, namespace: manifests}
reason: Started
message: It runs.
type: Normal
count: 1
source: {component: a}
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: new}
regarding: {apiVersion: v1, kind: Pod, name: web, namespace: manifests}
eventTime: "2019-01-01T00:00:00.000000Z"
series: {count: 2, lastObservedTime: "2019-01-02T00:00:00.000000Z"}
reportingController: example.com/a
reportingInstance: a
action: Start
reason: Started
note: It runs.
type: Normal
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds}
spec:
  limits:
  - {type: Container, min: {cpu: 100m}, max: {cpu: "2"}, default: {cpu: "1"}, defaultRequest: {cpu: 500m}, maxLimitRequestRatio: {cpu: "4"}}
  - {type: Pod, max: {memory: 1Gi}}
  - {type: PersistentVolumeClaim, min: {storage: 1Gi}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: all}, spec: {hard: {requests.cpu: "2", count/secrets: "5"}}, status: {hard: {pods: "1"}, used: {pods: "0"}}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: scoped}
spec: {hard: {pods: "5"}, scopes: [NotTerminating], scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [a]}]}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: leader}, spec: {holderIdentity: a, leaseDurationSeconds: 15, renewTime: "2019-01-01T00:00:00.000000Z"}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000, preemptionPolicy: Never, description: First.}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: sandbox
overhead: {podFixed: {memory: 64Mi}}
scheduling: {nodeSelector: {tier: sandbox}, tolerations: [{key: a, operator: Exists}]}
---
{apiVersion: v1, kind: Binding, metadata: {name: unbound}, target: {kind: Node, name: far}}
