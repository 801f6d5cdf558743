# A binding names a policy's parameters, or selects them; they may be custom, cluster-scoped or missing.
# shellcheck source=test/admission-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../admission-lib.sh"
define_widgets
maps=$(rule CREATE configmaps)
# bound CASE API_VERSION KIND PARAM_REF [SPEC]: a policy that refuses if a parameter is named "no…", and says which.
bound() {
  policy "$1" "$maps" "paramKind: {apiVersion: $2, kind: $3}, ${5:+$5,} matchConditions: [{name: any, expression: 'true'}],
    validations: [{expression: 'params != null && !params.metadata.name.startsWith(\"no\")',
    messageExpression: 'params == null ? \"null\" : params.kind + \" \" + params.metadata.name'}]" \
    "validationActions: [Deny], matchResources: {objectSelector: {matchLabels: {case: $1}}}${4:+, paramRef: {$4\}}"
}
deny="parameterNotFoundAction: Deny"
k create secret generic yes && k create secret generic no-secret
k label secret/yes secret/no-secret set=both && k label secret/yes only=good
k create -f - <<<"$(widget v1 no-widget "size: 1")"
bound named v1 Secret "name: 'yes', $deny"
bound refusing v1 Secret "name: no-secret, namespace: $NS, $deny"
bound elsewhere v1 Secret "name: no-secret, namespace: default, $deny"
bound selected v1 Secret "selector: {matchLabels: {only: good}}, $deny"
bound several v1 Secret "selector: {matchLabels: {set: both}}, $deny"
bound unselected v1 Secret "selector: {matchLabels: {set: none}}, $deny"
bound missing v1 Secret "name: no-later, $deny"
bound optional v1 Secret "name: no-later, parameterNotFoundAction: Allow"
bound ignored v1 Secret "name: absent, $deny" "failurePolicy: Ignore"
bound unreferenced v1 Secret ""
bound custom "$NS.example.com/v2" Widget "name: no-widget, $deny"
bound global v1 Node "name: node-1, $deny"
bound misplaced v1 Node "name: node-1, namespace: $NS, $deny"
await_policies
outcome() { try "$1" "$(labelled "case: $1")"; }
# Kubernetes learns of a new kind, and fills its caches of parameters, a while later.
is_ready() { { outcome custom; outcome global; outcome several; } | grep -c 'Widget no-widget\|Node node-1\|Secret no-secret'; }
becomes "" 3 is_ready >/dev/null
for case in named refusing elsewhere selected several unselected missing optional ignored unreferenced custom global misplaced; do outcome $case; done

k create secret generic no-later
later() { outcome optional | grep -c denied; }
becomes "refusals once the parameter exists" 1 later

policy unknown "$(rule CREATE secrets)" "paramKind: {apiVersion: $NS.example.com/v1, kind: Absent}, validations: [{expression: 'true'}]"
await_policies
try "a kind that does not exist" "{apiVersion: v1, kind: Secret, metadata: {name: s}}"
