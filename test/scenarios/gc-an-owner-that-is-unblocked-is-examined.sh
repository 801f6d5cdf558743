# A new dependent of a waiting owner is left alone, until one of its own dependents stops blocking it.
configmap top
configmap held "finalizers: [example.com/hold], ownerReferences: [$(owner cm/top 'blockOwnerDeletion: true')]"
k delete cm/top --cascade=foreground --wait=false
becomes "the blocker" terminating state cm/held
sleep 1
configmap late "ownerReferences: [$(owner cm/top)]"
configmap leaf "ownerReferences: [$(owner cm/late 'blockOwnerDeletion: true')]"
stays "the new dependent" state cm/late
k patch cm/leaf --type=merge -p 'metadata: {ownerReferences: null}'
becomes "once it is unblocked" gone state cm/late
show "its former dependent" state cm/leaf
release cm/held
