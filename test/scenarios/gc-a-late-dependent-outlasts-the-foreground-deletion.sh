# A dependent that comes after a foreground delete, and does not block, stays for as long as its owner does.
configmap top "finalizers: [example.com/hold]"
configmap held "finalizers: [example.com/hold], ownerReferences: [$(owner cm/top 'blockOwnerDeletion: true')]"
k delete cm/top --cascade=foreground --wait=false
becomes "the blocker" terminating state cm/held
sleep 1
configmap late "ownerReferences: [$(owner cm/top)]"
release cm/held
becomes "the owner's finalizers" '["example.com/hold"]' get cm/top -o 'jsonpath={.metadata.finalizers}'
stays "the late dependent" state cm/late
release cm/top
becomes "once its owner has gone" gone state cm/late
