# A Pod takes its priority, overhead and placement from its classes, and an Ingress the default class.
# What contradicts a class, or names a missing one, is refused.
try() { kubectl -n "$NS" create --dry-run=server -o "jsonpath=$2" -f - <<<"$1"; }
pod() { try "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: 'web:1'}], $1}}" "${2:-{.spec.priority\} {.spec.preemptionPolicy\}}"; }
show "system classes" get pc system-cluster-critical system-node-critical -o 'jsonpath={.items[*].value}'
show "no class" pod ""
show "missing class" pod "priorityClassName: $NS"
k create priorityclass "$NS" --value=7 --preemption-policy=Never
becomes "class" "7 Never" pod "priorityClassName: $NS"
show "another priority" pod "priorityClassName: $NS, priority: 8"
show "another policy" pod "priorityClassName: $NS, preemptionPolicy: PreemptLowerPriority"
k create priorityclass "$NS-usual" --value=0 --global-default
becomes "default class" "$NS-usual" pod "" '{.spec.priorityClassName}'
show "second default" kubectl create priorityclass "$NS-rival" --value=0 --global-default
k delete pc "$NS" "$NS-usual"

show "missing runtime" pod "runtimeClassName: $NS"
k create -f - <<<"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: $NS}, handler: box, overhead: {podFixed: {cpu: 250m}},
  scheduling: {nodeSelector: {box: 'yes'}, tolerations: [{key: box, operator: Exists}]}}"
show "runtime" pod "runtimeClassName: $NS" '{.spec.overhead} {.spec.nodeSelector} {.spec.tolerations[*].key}'
show "another selector" pod "runtimeClassName: $NS, nodeSelector: {box: 'no'}"
show "another overhead" pod "runtimeClassName: $NS, overhead: {cpu: 1}"
show "overhead with no runtime" pod "overhead: {cpu: 1}"
k delete runtimeclass "$NS"

ingress() { try "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i, $1}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}" '[{.spec.ingressClassName}]'; }
k create -f - <<<"{apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/ingress},
  metadata: {name: $NS, annotations: {ingressclass.kubernetes.io/is-default-class: 'true'}}}"
becomes "Ingress" "[$NS]" ingress ""
show "Ingress with the old annotation" eval "ingress 'annotations: {kubernetes.io/ingress.class: old}' 2>/dev/null"
k delete ingressclass "$NS"
