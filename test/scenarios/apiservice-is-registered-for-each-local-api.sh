# Each built-in group version has a Local APIService, and so has each version that a CRD serves, for as long as it does.
try() { kubectl -n "$NS" "$@"; }
summary='jsonpath={.metadata.labels} {.spec} {.status.conditions[0].status} {.status.conditions[0].reason}: {.status.conditions[0].message}'
get apiservices -l kube-aggregator.kubernetes.io/automanaged=onstart --no-headers \
  -o custom-columns=:.metadata.name,:.spec.groupPriorityMinimum,:.spec.versionPriority,:.status.conditions[0].reason
show "core" get apiservice/v1. -o "$summary"
show "its fields" get apiservice/v1.apps -o 'jsonpath={.metadata.managedFields[*].manager} {.metadata.managedFields[*].fieldsV1}'
get apiservice/v1.apps | awk '{print $1, $2, $3}'

version='schema: {openAPIV3Schema: {type: object}}'
k create -f - <<<"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com},
  spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, $version}, {name: v2, served: false, storage: false, $version}]}}"
becomes "a CRD's" live state "apiservice/v1.$NS.example.com"
show "it is" get "apiservice/v1.$NS.example.com" -o "$summary"
show "of a version that is not served" state "apiservice/v2.$NS.example.com"
k patch "apiservice/v1.$NS.example.com" -p '{"spec": {"versionPriority": 7}}'
becomes "an edit is undone" 100 get "apiservice/v1.$NS.example.com" -o 'jsonpath={.spec.versionPriority}'
k delete "apiservice/v1.$NS.example.com" --wait=false
becomes "and so is a delete" live state "apiservice/v1.$NS.example.com"
k delete "crd/widgets.$NS.example.com"
becomes "without the CRD" gone state "apiservice/v1.$NS.example.com"

submit() {
  try create --dry-run=server -f - "${@:3}" <<<"{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: $1}, spec: {$2}}"
}
valid="group: $NS.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 1"
show "a new one" submit "v1.$NS.example.com" "$valid, service: {namespace: $NS, name: absent}" -o 'jsonpath={.spec.service} {.status}'
show "a local one" submit "v1.$NS.example.com" "$valid" -o 'jsonpath={.status.conditions[0].reason}'
show "another name" submit other "$valid"
show "no priorities" submit v1.example.com "group: example.com, version: v1"
show "both kinds of trust" submit "v1.$NS.example.com" "$valid, service: {port: 0}, caBundle: YQ==, insecureSkipTLSVerify: true"
