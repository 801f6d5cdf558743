# One held Pod leaves the rest of its namespace live. What will hold the namespace next is a cause too,
# but the claim that the Pod uses is not.
bound_claim data
pod writer "finalizers: [$GROUP/flush]" "$(mounts data)"
scheduled writer
configmap next "finalizers: [$GROUP/keep]"
condemn "namespace/$NS"
await terminating state pod/writer
follow "namespace/$NS" "finalizer:controller-gone Pod/$NS/writer" "finalizer:controller-gone ConfigMap/$NS/next"
