# Another DELETE replaces the policy's finalizer, and a dependent's own finalizer chooses how it is collected.
finalizers() { get "$1" -o 'jsonpath={.metadata.finalizers}'; }
owners() { get "$1" -o 'jsonpath=[{.metadata.ownerReferences[*].name}]'; }
configmap top "finalizers: [example.com/hold]"
configmap held "finalizers: [example.com/hold], ownerReferences: [$(owner cm/top 'blockOwnerDeletion: true')]"
k delete cm/top --cascade=foreground --wait=false
becomes "blocker" terminating state cm/held
show "foreground" finalizers cm/top
k delete cm/top --cascade=background --wait=false
show "then background" finalizers cm/top
configmap late "ownerReferences: [$(owner cm/top)]"
stays "dependent of an owner that only a finalizer holds" state cm/late
k delete cm/top --cascade=orphan --wait=false
becomes "then orphan" '["example.com/hold"]' finalizers cm/top
show "the terminating dependent's owners" owners cm/held
release cm/top
release cm/held
stays "the live dependent" state cm/late

configmap root
configmap sparing "finalizers: [orphan], ownerReferences: [$(owner cm/root)]"
configmap spared "ownerReferences: [$(owner cm/sparing)]"
k delete cm/root
becomes "dependent with an orphan finalizer" gone state cm/sparing
stays "its own dependent's owners" owners cm/spared

configmap root
configmap sparing "finalizers: [orphan], ownerReferences: [$(owner cm/root 'blockOwnerDeletion: true')]"
configmap doomed "ownerReferences: [$(owner cm/sparing)]"
k delete cm/root --cascade=foreground
becomes "the same under a foreground delete" gone state cm/doomed
