# A dependent that names its owner by a retired apiVersion is never collected, yet blocks it.
operator 0
configmap old "ownerReferences: [{apiVersion: extensions/v1beta1, kind: Deployment, name: $NS-operator,
  uid: '$(uid "deployment/$NS-operator")', blockOwnerDeletion: true}]"
condemn "deployment/$NS-operator" --cascade=foreground
follow "deployment/$NS-operator" "unresolvable-owner ConfigMap/$NS/old"
await live state configmap/old
