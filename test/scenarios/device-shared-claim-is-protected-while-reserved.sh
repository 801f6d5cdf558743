# Pods that share a claim go to its node. The claim cannot be deleted, or move, until the last of them has gone.
# shellcheck source=test/device-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../device-lib.sh"
class
publish node-1 "{name: gpu-0}"
consumer early "resourceClaimName: shared"
stays "before the claim exists" get pod/early -o 'jsonpath={.status.phase} {.status.conditions}'
claim shared >&2
becomes "early" node-1 node_of early
consumer late "resourceClaimName: shared"
becomes "late" node-1 node_of late
consumer placed "resourceClaimName: shared" "nodeName: node-1"
becomes "reserved for" "early late placed" reserved_for shared
consumer elsewhere "resourceClaimName: shared" "nodeSelector: {kubernetes.io/hostname: node-3}"
refused elsewhere
publish node-3 "{name: gpu-0}"
k delete pod/early pod/placed
becomes "after two have gone" late reserved_for shared
k delete pod/late
becomes "the claim moves" card=node-3/gpu-0 allocated shared
becomes "elsewhere" node-3 node_of elsewhere

k delete resourceclaim/shared --wait=false
consumer newcomer "resourceClaimName: shared"
stays "deleted while reserved" claim_state shared
show "a new Pod" get pod/newcomer -o 'jsonpath={.status.phase} {.status.conditions}'
k delete pod/elsewhere
becomes "once released" gone state resourceclaim/shared

# allocate NAME NODE: allocates a claim as another scheduler would, and reserves it for nobody.
allocate() {
  k patch "resourceclaim/$1" --subresource=status --type=merge -p "status: {allocation: {
    devices: {results: [{request: card, driver: $DRIVER, pool: $2, device: gpu-0}]},
    nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [$2]}]}]}}}"
}
claim stranded >&2
allocate stranded node-1
stays "allocated by someone else" claim_state stranded
consumer mover "resourceClaimName: stranded" "nodeSelector: {kubernetes.io/hostname: node-3}"
becomes "deallocated, since its node does not fit" node-3 node_of mover
show "Events" eval "get events --field-selector involvedObject.name=mover,reason=FailedScheduling -o 'jsonpath={.items[0].message}'"
