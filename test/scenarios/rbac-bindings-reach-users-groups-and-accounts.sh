# A binding applies to its users, groups and ServiceAccounts, in its namespace or everywhere, and a review says which did.
# verdict SPEC: the answer to a SubjectAccessReview.
verdict() {
  kubectl create -o 'jsonpath={.status}' -f - <<<"{apiVersion: authorization.k8s.io/v1, kind: SubjectAccessReview, spec: {$1}}"
}
pods="resourceAttributes: {verb: get, resource: pods, namespace: $NS}"
k create clusterrole "$NS" --verb get --resource pods,namespaces
k create -f - <<<"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS-urls},
  rules: [{nonResourceURLs: [/exact, '/tree/*'], verbs: [get]}]}"
k create -f - <<<"{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: here}, roleRef: {kind: ClusterRole, name: $NS},
  subjects: [{kind: Group, name: team}, {kind: User, name: ann}, {kind: ServiceAccount, name: local}, {kind: ServiceAccount, name: far, namespace: other}]}"
k create rolebinding urls --clusterrole "$NS-urls" --user ann
k create rolebinding lost-role --role nothing --user cat
k create clusterrolebinding "$NS-lost" --clusterrole "$NS-nothing" --user cat
k create clusterrolebinding "$NS-urls" --clusterrole "$NS-urls" --user bob
k create clusterrolebinding "$NS" --clusterrole "$NS" --user bob
becomes "bob, everywhere" yes k_as bob auth can-i get pods -A
stays "a user" verdict "user: ann, $pods"
show "a group" verdict "groups: [team], $pods"
show "both: the first subject counts" verdict "user: ann, groups: [team], $pods"
show "a user named like the group" verdict "user: team, $pods"
show "an account of the binding's namespace" verdict "user: 'system:serviceaccount:$NS:local', $pods"
show "its namesake elsewhere" verdict "user: 'system:serviceaccount:other:local', $pods"
show "an account from elsewhere" verdict "user: 'system:serviceaccount:other:far', $pods"
show "cluster-wide" verdict "user: bob, $pods"
show "system:masters" verdict "groups: ['system:masters'], $pods"
show "a RoleBinding reaches its own Namespace object" k_as ann get namespace "$NS" -o name
show "and no other" k_as ann get namespace default -o name
for path in /exact /exact/more /tree/ /tree/a/b /tree; do
  show "$path" verdict "user: bob, nonResourceAttributes: {verb: get, path: $path}"
done
show "a RoleBinding grants no path" k_as ann get --raw /exact
show "bindings to roles that do not exist" k_as cat get pods
show "their review" verdict "user: cat, $pods"
show "their rules" k_as cat create -o 'jsonpath={.status.incomplete} {.status.evaluationError}' --validate=false -f - \
  <<<"{apiVersion: authorization.k8s.io/v1, kind: SelfSubjectRulesReview, spec: {namespace: $NS}}"
k create role nothing --verb list --resource pods
becomes "once the role exists" yes k_as cat auth can-i list pods
k delete clusterrolebinding "$NS" "$NS-urls" "$NS-lost"
k delete clusterrole "$NS" "$NS-urls"
