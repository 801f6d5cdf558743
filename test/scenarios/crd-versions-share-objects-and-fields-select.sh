# One object is seen through each served version; a deprecated one warns; declared fields select; a new schema applies at once.
group=$NS.example.com
define() {
  local schema="schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {colour: {type: string}$1}}}}}"
  k apply -f - <<<"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kites.$group},
    spec: {group: $group, scope: Namespaced, names: {plural: kites, kind: Kite}, versions: [
      {name: v1, served: true, storage: $2, selectableFields: [{jsonPath: .spec.colour}], $schema},
      {name: v1beta1, served: $3, storage: $4, deprecated: true, selectableFields: [{jsonPath: .spec.colour}], $schema}]}}"
}
define "" false true true
k wait --for=condition=Established "crd/kites.$group"
for kite in a:red b:blue; do
  k create -f - <<<"{apiVersion: $group/v1, kind: Kite, metadata: {name: ${kite%:*}}, spec: {colour: ${kite#*:}}}"
done
show "preferred" get "kites.$group" a -o 'jsonpath={.apiVersion} {.spec}'
show "deprecated" get "kites.v1beta1.$group" a -o 'jsonpath={.apiVersion} {.spec}'
show "red ones" get "kites.$group" --field-selector spec.colour=red -o name
show "undeclared field" get "kites.$group" --field-selector spec.size=1 -o name
show "missing subresource" get --raw "/apis/$group/v1/namespaces/$NS/kites/a/status"

define ", size: {type: integer, default: 3}" true false false
becomes "new default, on reading" 3 get "kites.v1.$group" a -o 'jsonpath={.spec.size}'
show "stored versions" get "crd/kites.$group" -o 'jsonpath={.status.storedVersions}'
show "retired version" get --raw "/apis/$group/v1beta1/namespaces/$NS/kites/a"

k create -f - <<<"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: rivals.$group},
  spec: {group: $group, scope: Namespaced, names: {plural: rivals, singular: rival, kind: Kite, listKind: Rivals},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}"
reasons() { get "crd/rivals.$group" -o 'jsonpath={.status.conditions[*].reason}'; }
becomes "a rival for the kind" "KindConflict NotAccepted" reasons
k delete "crd/kites.$group"
becomes "once the kind is free" "NoConflicts InitialNamesAccepted" reasons
k delete "crd/rivals.$group"
