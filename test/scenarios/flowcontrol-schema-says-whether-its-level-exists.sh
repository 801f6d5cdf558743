# A FlowSchema dangles while its priority level is missing, and takes its users' requests while it is there.
api=flowcontrol.apiserver.k8s.io/v1
dangling() { get "flowschema/$NS" -o 'jsonpath={range .status.conditions[*]}{.type} {.status} {.reason}: {.message}{end}'; }
is_dangling() { get "flowschema/$NS" -o 'jsonpath={.status.conditions[0].status}'; }
row() { get "$1" --no-headers | sed -E 's/ +/ /g; s/ [0-9]+[sm]\b/ AGE/'; }
# matched USER PATH: the FlowSchema and priority level that the response's headers name.
matched() {
  local uid
  for uid in $(kubectl --as "$1" get --raw "$2" -v 8 2>&1 | sed -n 's/.*X-Kubernetes-Pf-.*-Uid: //p'); do
    get flowschemas,prioritylevelconfigurations -o "jsonpath={.items[?(@.metadata.uid=='$uid')].metadata.name} "
  done | xargs
}

k create -f - <<<"{apiVersion: $api, kind: FlowSchema, metadata: {name: $NS}, spec: {priorityLevelConfiguration: {name: $NS},
  rules: [{subjects: [{kind: User, user: {name: $NS}}], nonResourceRules: [{verbs: [get], nonResourceURLs: [/apis/*]}]}]}}"
becomes "without its level" True is_dangling
show condition dangling
show "its user's request" matched "$NS" /apis/apps

k create -f - <<<"{apiVersion: $api, kind: PriorityLevelConfiguration, metadata: {name: $NS},
  spec: {type: Limited, limited: {limitResponse: {type: Reject}}}}"
becomes "with its level" False is_dangling
show condition dangling
show row row "flowschema/$NS"
becomes "its user's request" "$NS $NS" matched "$NS" /apis/apps
show "another path" matched "$NS" /version
show "another user" matched "system:serviceaccount:$NS:default" /apis/apps
show "a probe" matched "$NS" /readyz

k delete "prioritylevelconfiguration/$NS"
becomes "its level deleted" True is_dangling
k delete "flowschema/$NS"

show "the table's order" eval "get flowschemas --no-headers | cut -d ' ' -f 1 | xargs"
try() { kubectl patch "$1" --dry-run=server --type merge -p "$2" 2>&1 | grep -v kinship: | sed -E 's/Invalid value: .*: spec of/spec of/'; }
show "a mandatory schema" try flowschema/catch-all '{"spec":{"matchingPrecedence":9999}}'
show "a mandatory level" try prioritylevelconfiguration/catch-all '{"spec":{"limited":{"lendablePercent":1}}}'
show "the exempt level's shares" try prioritylevelconfiguration/exempt '{"spec":{"exempt":{"lendablePercent":1}}}'
