# An aggregated ClusterRole holds the rules of those that it selects: by selector, then by name, each once.
# role NAME LABEL FIELDS: creates a ClusterRole.
role() {
  k create -f - <<<"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS-$1, labels: {$NS: $2}}, $3}"
}
rule() { echo "{apiGroups: [$NS], resources: [$1], verbs: [get]}"; }
selects() { echo "aggregationRule: {clusterRoleSelectors: [$(printf "{matchLabels: {$NS: %s}}," "$@")]}"; }
resources() { get clusterrole "$NS-$1" -o 'jsonpath={.rules[*].resources[*]}'; }
role b one "rules: [$(rule bees), $(rule shared)]"
role a one "rules: [$(rule shared), $(rule ants)]"
role c two "rules: [$(rule cats)]"
show "no warning" role middle middle "$(selects two one), rules: [$(rule own)]"
becomes "gathered, in place of its own" "cats shared ants bees" resources middle
role top middle "$(selects middle)"
becomes "through another, and not from itself" "cats shared ants bees" resources top
k label clusterrole "$NS-a" "$NS=none" --overwrite
becomes "a source is relabelled" "cats bees shared" resources top
k patch clusterrole "$NS-c" --type=merge -p "rules: [$(rule cows)]"
becomes "a source changes" "cows bees shared" resources top
k patch clusterrole "$NS-top" --type=merge -p "rules: [$(rule edited)]"
becomes "an edit is undone" "cows bees shared" resources top
show "who writes the rules" eval "get clusterrole $NS-top --show-managed-fields -o 'jsonpath={.metadata.managedFields[*].manager}' | xargs -n 1 | sort | xargs"
k delete clusterrole "$NS-b" "$NS-c"
becomes "the sources go" "" resources top
role lonely middle "$(selects nothing), rules: [$(rule own)]"
stays "with nothing to gather, its own rules stay" resources lonely
becomes "and are passed on" own resources top

k create rolebinding admin --clusterrole admin --user ann
role viewer none "rules: [$(rule widgets)]"
k label clusterrole "$NS-viewer" rbac.authorization.k8s.io/aggregate-to-view=true
becomes "view reaches admin" 1 eval "k_as ann auth can-i --list | grep -c widgets"
k delete clusterroles -l "$NS"
becomes "and leaves it" 0 eval "k_as ann auth can-i --list | grep -c widgets"
