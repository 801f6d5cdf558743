# With the plugin on, changing an object's owners needs leave to delete it, and blocking an owner needs leave to update its finalizers.
# admission-plugins: OwnerReferencesPermissionEnforcement
blocks="blockOwnerDeletion: true"
make() { k_as ann create -f - <<<"{apiVersion: v1, kind: ConfigMap, metadata: {name: $1, ownerReferences: [$2]}}"; }
own() { k_as ann patch "$1" --type=merge -p "metadata: {ownerReferences: [$2]}" "${@:3}"; }
configmap first
configmap second
k create service clusterip web --tcp 80
k run pod --image app:1
grant ann writer "{apiGroups: [''], resources: [configmaps, pods, services], verbs: [get]},
  {apiGroups: [''], resources: [configmaps, pods/status, services/status], verbs: [get, create, patch]}"
show "an owner at creation" make child "$(owner cm/first)"
show "a blocked owner at creation" make blocker "$(owner cm/first "$blocks")"
show "an invalid object is invalid first" make Blocker "$(owner cm/first "$blocks")" | cut -c -80
show "an edit that keeps the owners" k_as ann label cm/child a=b
show "another owner" own cm/child "$(owner cm/second)"
show "no owner" own cm/child ""
show "through a Pod's status" own pod/pod "$(owner cm/first "$blocks")" --subresource=status \
  -o 'jsonpath=accepted, with the owners [{.metadata.ownerReferences}]'
show "through a Service's status" own service/web "$(owner cm/first)" --subresource=status
grant ann deleter "{apiGroups: [''], resources: [configmaps], verbs: [delete]}"
show "with delete" own cm/child "$(owner cm/second)"
show "with delete, blocking" own cm/child "$(owner cm/second "$blocks")"
grant ann finalizer "{apiGroups: [''], resources: [configmaps/finalizers, namespaces/finalizers], resourceNames: [second, $NS], verbs: [update]}"
show "with that owner's finalizers" own cm/child "$(owner cm/second "$blocks")"
show "not another's" own cm/child "$(owner cm/second "$blocks"), $(owner cm/first "$blocks")"
show "a cluster-scoped owner needs a cluster-wide grant" make scoped "$(owner "namespace/$NS" "$blocks")"
show "a kind in lower case" make lower "{apiVersion: v1, kind: configmap, name: second, uid: '$(uid cm/second)', $blocks}"
configmap held "ownerReferences: [$(owner cm/first "$blocks")]"
show "an owner that was blocked already" own cm/held "$(owner cm/first "$blocks, controller: true")"
show "unblocking it" own cm/held "$(owner cm/first)"
unknown="{apiVersion: example.com/v1, kind: Unknown, name: x, uid: x, $blocks}"
show "an unknown kind" make odd "$unknown"
show "an unknown kind in a known group" make odd "{apiVersion: apps/v1, kind: Unknown, name: x, uid: x, $blocks}"
show "an unknown version" make odd "{apiVersion: apps/v9, kind: Deployment, name: x, uid: x, $blocks}"
show "an unknown kind, for the administrator" configmap odd "ownerReferences: [$unknown]"
k create rolebinding lost --role lost --user ann
stays "with a binding to nothing" make blocker "$(owner cm/first "$blocks")"
