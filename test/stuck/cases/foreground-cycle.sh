# Two objects that are both in foreground deletion block each other.
configmap anchor "finalizers: [$GROUP/keep]"
configmap first
configmap second
k patch configmap/anchor -p "metadata: {ownerReferences: [$(owner configmap/first "blockOwnerDeletion: true"), $(owner configmap/second "blockOwnerDeletion: true")]}"
condemn configmap/anchor
condemn configmap/first configmap/second --cascade=foreground
k patch configmap/first -p "metadata: {ownerReferences: [$(owner configmap/second "blockOwnerDeletion: true")]}"
k patch configmap/second -p "metadata: {ownerReferences: [$(owner configmap/first "blockOwnerDeletion: true")]}"
release configmap/anchor
follow configmap/first "blocking-cycle ConfigMap/$NS/first"
await gone state configmap/second
