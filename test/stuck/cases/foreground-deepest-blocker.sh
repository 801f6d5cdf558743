# A foreground deletion is held three levels down, and not by a dependent that does not block.
operator 1
held=$(get pods -o name)
k patch "$held" -p "metadata: {finalizers: [$GROUP/flush]}"
configmap notes "finalizers: [$GROUP/keep], ownerReferences: [$(owner "deployment/$NS-operator")]"
condemn "deployment/$NS-operator" --cascade=foreground
await terminating state "$held"
follow "deployment/$NS-operator" "finalizer:controller-gone Pod/$NS/${held#pod/}"
release configmap/notes
