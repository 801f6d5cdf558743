# A request is allowed only if one rule covers its verb, group, resource, subresource and name.
configmap open
configmap closed
show "with no binding" k_as ann get configmaps
show "a cluster-wide kind" k_as ann get nodes
show "discovery is open to all" k_as ann get --raw /apis/batch
grant ann reader "{apiGroups: [''], resources: [configmaps], resourceNames: [open, fresh], verbs: [get, list, patch, create]},
  {apiGroups: [apps], resources: ['*/scale'], verbs: [get]}, {apiGroups: ['*'], resources: [jobs, pods/status], verbs: ['*']},
  {apiGroups: [policy], resources: ['*'], verbs: [watch]}, {apiGroups: [''], resources: ['services/*'], verbs: [get]},
  {apiGroups: [''], resources: [secrets], verbs: [patch]}"
show "the named object" k_as ann get cm/open -o name
show "another" k_as ann get cm/closed -o name
show "a list" k_as ann get configmaps -o name
show "a list of that name" k_as ann get configmaps --field-selector metadata.name=open -o name
show "another verb" k_as ann delete cm/open
show "another namespace" k_as ann get cm/open -n default
show "a create names no object" k_as ann create configmap fresh
show "an apply does" k_as ann apply --server-side -f - <<<"{apiVersion: v1, kind: ConfigMap, metadata: {name: fresh}}"
show "an apply that may patch but not create" k_as ann apply --server-side -f - <<<"{apiVersion: v1, kind: Secret, metadata: {name: fresh}}"
for question in "get deployments --subresource=scale" "get deployments" "update statefulsets --subresource=scale" \
  "get replicationcontrollers --subresource=scale" "deletecollection jobs" "get jobs --subresource=status" "get jobs -A" \
  "patch pods --subresource=status" "patch pods" "watch poddisruptionbudgets --subresource=status" "list poddisruptionbudgets" \
  "get services --subresource=status" "* jobs" "* *"; do
  read -ra words <<<"$question"
  show "$question" k_as ann auth can-i "${words[@]}"
done
k_as ann auth can-i --list
k delete rolebinding reader
becomes "once unbound" no k_as ann auth can-i get cm/open
