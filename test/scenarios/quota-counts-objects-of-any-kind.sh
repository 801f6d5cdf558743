# count/RESOURCE.GROUP limits any namespaced kind, a custom one from when it is defined. A terminating
# object counts until it has gone. What cannot be counted has no usage, and is not limited.
create() { kubectl -n "$NS" create "$@"; }
widget() { create -f - <<<"{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: $1}}"; }
event() { create -f - <<<"{apiVersion: v1, kind: Event, metadata: {name: $1}, involvedObject: {namespace: $NS}}"; }
becomes "" configmap/kube-root-ca.crt get configmap/kube-root-ca.crt -o name >/dev/null
quota old 'hard: {configmaps: 2, count/configmaps: 5, secrets: 0, replicationcontrollers: 0, resourcequotas: 4}'
show "at first" used old
configmap held 'finalizers: [example.com/hold]'
show "ConfigMap" create configmap third
show "applied" kubectl -n "$NS" apply --server-side -f - <<<'{apiVersion: v1, kind: ConfigMap, metadata: {name: third}}'
show "Secret" create secret generic first
k delete configmap held --wait=false
stays "terminating" used old
release configmap/held
becomes "gone" "configmaps=1 count/configmaps=1 replicationcontrollers=0 resourcequotas=1 secrets=0" used old

quota odd 'hard: {count/events: 0, count/bindings: 0, count/namespaces: 0, count/nothings.example.com: 0, count/deployments: 0}'
show "uncountable" used odd
show "Event" event first
quota new "hard: {count/deployments.apps: 0, count/roles.rbac.authorization.k8s.io: 1, count/widgets.$NS.example.com: 1}"
show "before the definition" used new
show "Deployment" create deployment web --image web:1
show "Role" create role first --verb get --resource pods
show "another" create role second --verb get --resource pods
quota events 'hard: {count/events.events.k8s.io: 0}'
show "Events of the newer group" used events
show "Event of the older" event second
show "Event of the newer" create -f - <<<"{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: third}, regarding: {namespace: $NS},
  eventTime: '2020-01-01T00:00:00.000000Z', type: Normal, reason: A, action: B, reportingController: example.com/c, reportingInstance: d}"
show "a fifth quota" create quota fifth --hard pods=1

k create -f - <<<"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com}, spec: {group: $NS.example.com,
  scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}"
widgets() { used new | grep -o 'widgets.*'; }
# Kubernetes finds the kind within 30 s, but recounts only every 5 minutes unless the quota changes.
recount() { k patch quota new -p "spec: {hard: {count/deployments.apps: $RANDOM}}" 2>/dev/null && widgets; }
becomes "defined" "widgets.$NS.example.com=0" recount
sleep 0.3
show "Widget" widget first
show "another" widget second
k delete "widgets.$NS.example.com" first
becomes "deleted" "widgets.$NS.example.com=0" widgets
k delete crd "widgets.$NS.example.com"
