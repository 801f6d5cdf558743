# The default roles and bindings are objects like any other, and grant what they say.
kubectl get clusterroles,clusterrolebindings,roles,rolebindings -A -l kubernetes.io/bootstrapping=rbac-defaults -o name | cut -d. -f1 | uniq -c
becomes "view is aggregated into admin" yes eval "[[ \$(get clusterrole admin -o yaml) == *controllerrevisions* ]] && echo yes"
show "who wrote view" get clusterrole view --show-managed-fields -o 'jsonpath={range .metadata.managedFields[*]}{.manager} {.operation} {.fieldsV1} {end}'
for role in view edit admin; do k create rolebinding "$role" --clusterrole "$role" --user "$role"; done
becomes "bound" yes k_as admin auth can-i get pods
for question in "list pods" "get secrets" "create deployments" "impersonate serviceaccounts" "create rolebindings" "update resourcequotas"; do
  read -ra words <<<"$question"
  echo "$question: $(for user in view edit admin; do k_as "$user" auth can-i "${words[@]}"; done | xargs)"
done
k_as nobody auth can-i --list
show "a controller" k_as system:serviceaccount:kube-system:replicaset-controller auth can-i create pods
show "a Role of kube-public" k_as system:serviceaccount:kube-system:bootstrap-signer auth can-i update cm/cluster-info -n kube-public
show "the name is taken" k create clusterrole view --verb get --resource pods
kubectl get clusterrolebinding system:controller:ttl-controller -o yaml | grep -vE 'uid:|resourceVersion:|creationTimestamp:' | tee binding.yaml
ttl=system:serviceaccount:kube-system:ttl-controller
show "with its binding" k_as $ttl auth can-i patch nodes -A
k delete -f binding.yaml
becomes "without" no k_as $ttl auth can-i patch nodes -A
stays "it is not made again" state clusterrolebinding/system:controller:ttl-controller
show "reconcile" kubectl auth reconcile -f binding.yaml
becomes "restored" yes k_as $ttl auth can-i patch nodes -A
