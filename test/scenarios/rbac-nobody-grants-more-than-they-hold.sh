# A role or binding may grant only what its writer holds, unless the writer may escalate or bind.
rbac=rbac.authorization.k8s.io
# write VERB KIND NAME FIELDS: ann creates, replaces or applies an object.
write() {
  local verb=("$1")
  [[ $1 == apply ]] && verb+=(--server-side --force-conflicts)
  k_as ann "${verb[@]}" -f - <<<"{apiVersion: $rbac/v1, kind: $2, metadata: {name: $3}, $4}"
}
rule() { echo "{apiGroups: [''], resources: [$1], verbs: [$2]${3:+, resourceNames: [$3]}}"; }
to() { echo "roleRef: {apiGroup: $rbac, kind: $1, name: $2}, subjects: [{kind: User, name: bob}]"; }
grant ann writer "{apiGroups: [$rbac], resources: [roles, rolebindings], verbs: [get, create, update, patch]}, $(rule pods get,list)"
k create role strong --verb delete --resource secrets
k create rolebinding strong --role strong --user cat

show "what she holds" write create Role weak "rules: [$(rule pods get)]"
show "more" write create Role greedy "rules: [$(rule pods,secrets get,watch,delete), $(rule configmaps get,get b,a), $(rule "'*'" get)]"
show "more, and invalid too" write create Role greedy "rules: [$(rule secrets get), {verbs: []}]"
show "by update" write replace Role weak "rules: [$(rule secrets get)]"
show "by patch" k_as ann patch role weak --type=merge -p "rules: [$(rule secrets get)]"
show "by apply" write apply Role weak "rules: [$(rule secrets get)]"
show "by an apply that creates" write apply Role greedy "rules: [$(rule secrets get)]"
show "as a dry run" k_as ann create role greedy --verb get --resource secrets --dry-run=server
show "a label on a stronger role" k_as ann label role strong a=b
show "its finalizers and owners" k_as ann patch role strong --type=merge -p "metadata: {finalizers: [example.com/hold], ownerReferences: [$(owner role/weak)]}"
show "and their removal" k_as ann patch role strong --type=merge -p "metadata: {finalizers: null, ownerReferences: null}"

show "binding what she holds" write create RoleBinding weak "$(to Role weak)"
show "binding more" write create RoleBinding greedy "$(to Role strong)"
show "binding a ClusterRole" write create RoleBinding greedy "$(to ClusterRole cluster-admin)"
show "binding no Role" write create RoleBinding greedy "$(to Role nothing)"
show "binding no ClusterRole" write create RoleBinding greedy "$(to ClusterRole nothing)"
show "applying a binding to nothing" write apply RoleBinding greedy "$(to Role nothing)"
show "binding another kind" write create RoleBinding greedy "$(to Pod nothing)"
show "binding no name" write create RoleBinding greedy "$(to Role "''")"
show "joining a stronger binding" k_as ann patch rolebinding strong --type=merge -p "subjects: [{kind: User, name: ann}]"
show "changing its role" write replace RoleBinding weak "$(to Role strong)"
show "its owners" k_as ann patch rolebinding strong --type=merge -p "metadata: {ownerReferences: [$(owner role/strong)]}"

grant ann named "{apiGroups: [$rbac], resources: [roles, clusterroles], resourceNames: [strong, view, fresh, nothing], verbs: [bind, escalate]}"
show "with bind" write create RoleBinding bound "$(to Role strong)"
show "with bind, a ClusterRole" write create RoleBinding viewer "$(to ClusterRole view)"
show "with bind, no Role" write create RoleBinding early "$(to Role nothing)"
show "with escalate" k_as ann label role strong a=b
show "with escalate by name, a create" write create Role fresh "rules: [$(rule secrets get)]"
show "with escalate by name, an apply" write apply Role fresh "rules: [$(rule secrets get)]"
k create rolebinding lost --role lost --user ann
stays "with a binding to nothing" write create Role greedy "rules: [$(rule secrets get)]"

k create clusterrole "$NS" --verb get,create,update,patch --resource clusterroles,clusterrolebindings
k create clusterrolebinding "$NS" --clusterrole "$NS" --user ann
becomes "cluster-wide" yes k_as ann auth can-i create clusterroles -A
gathers="aggregationRule: {clusterRoleSelectors: [{matchLabels: {$NS: x}}]}"
show "what she holds in one namespace" write create ClusterRole "$NS-x" "rules: [$(rule pods get), {nonResourceURLs: [/a, /version], verbs: [get, put]}]"
show "an aggregationRule" write create ClusterRole "$NS-x" "$gathers"
k create -f - <<<"{apiVersion: $rbac/v1, kind: ClusterRole, metadata: {name: $NS-gathers}, $gathers}"
stays "removing one" write replace ClusterRole "$NS-gathers" "rules: []"
show "bind in one namespace is not enough" write create ClusterRoleBinding "$NS-x" "$(to ClusterRole system:heapster)"
show "a Role, cluster-wide" write create ClusterRoleBinding "$NS-x" "$(to Role weak)"
k delete clusterrolebinding "$NS"
k delete clusterrole "$NS" "$NS-gathers"
