# A ValidatingAdmissionPolicy denies, warns or only audits, with variables, conditions, messages and the namespace.
# shellcheck source=test/admission-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../admission-lib.sh"
define_widgets
maps=$(rule CREATE configmaps)
for_case() { echo "validationActions: [${2:-Deny}], matchResources: {objectSelector: {matchLabels: {case: $1}}}"; }
policy keys "$maps" "variables: [{name: count, expression: 'has(object.data) ? size(object.data) : 0'}],
  matchConditions: [{name: unexcused, expression: '!(\"excuse\" in object.metadata.labels)'}],
  validations: [{expression: 'variables.count > 0'},
    {expression: 'variables.count < 2', reason: Forbidden, messageExpression: 'string(variables.count) + \" keys in \" + namespaceObject.metadata.name'},
    {expression: 'variables.count != 1 || \"good\" in object.data', message: the fallback, messageExpression: 'string(object.absent)'}]" "$(for_case keys)"
policy warn "$maps" "validations: [{expression: 'false', message: mind}]" "$(for_case warn "Warn, Audit")"
policy audit "$maps" "validations: [{expression: 'false'}], auditAnnotations: [{key: name, valueExpression: 'string(object.metadata.name)'}]" "$(for_case audit Audit)"
policy fail "$maps" "validations: [{expression: 'object.absent == 1'}]" "$(for_case fail)"
policy ignore "$maps" "failurePolicy: Ignore, validations: [{expression: 'object.absent == 1'}]" "$(for_case ignore)"
policy rights "$maps" "validations: [{expression: \"!authorizer.requestResource.check('delete').allowed()\", message: too mighty}]" "$(for_case rights)"
policy keep "$(rule DELETE secrets)" "validations: [{expression: 'object == null && oldObject.metadata.name != \"kept\"',
  messageExpression: 'request.operation + \" with \" + string(request.options.propagationPolicy)'}]"
policy size "$(rule "CREATE, UPDATE" widgets "$NS.example.com" v1)" "validations: [{expression: 'object.spec.size < 5', messageExpression: 'object.apiVersion + \" is too big\"'}]"
policy scale "$(rule UPDATE deployments/scale)" "validations: [{expression: 'object.spec.replicas < 5'}]"
policy pods "$(rule CREATE pods)" "validations: [{expression: 'false', messageExpression: 'object.metadata.ownerReferences[0].kind'}]"
await_policies

try "one good key" "$(labelled "case: keys" "data: {good: a}")"
try "no key" "$(labelled "case: keys")"
try "no key, excused" "$(labelled "case: keys, excuse: a")"
try "two keys" "$(labelled "case: keys" "data: {a: a, b: b}")"
try "a message that fails" "$(labelled "case: keys" "data: {bad: a}")"
for case in warn audit fail ignore rights; do try $case "$(labelled "case: $case")"; done
k create secret generic kept && k create secret generic other
show "a delete" kubectl -n "$NS" delete secret/kept secret/other
try "a small Widget" "$(widget v2 w "size: 1")"
try "a big Widget, in another version" "$(widget v2 w "size: 9")"
k create deployment web --image=web:1
show "a scale" kubectl -n "$NS" scale deployment/web --replicas=9
failure() { get replicasets -o 'jsonpath={.items[*].status.conditions[*].reason}'; }
becomes "a controller's write" FailedCreate failure
get replicasets -o 'jsonpath={.items[*].status.conditions[*].message}{"\n"}' | sed -E "s/$NS/NS/g; s/web-[a-z0-9-]+/POD/"
