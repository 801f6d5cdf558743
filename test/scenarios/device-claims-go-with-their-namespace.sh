# Deleting a namespace frees its devices, and a node's slice goes with the node that owns it.
# shellcheck source=test/device-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../device-lib.sh"
class
publish node-1 "{name: gpu-0}, {name: gpu-1}"
template gpu
claim shared >&2
consumer templated "resourceClaimTemplateName: gpu"
consumer sharing "resourceClaimName: shared" "" "finalizers: [example.com/hold]"
becomes "templated" Running phase_of templated
becomes "sharing" Running phase_of sharing
k delete namespace "$NS" --wait=false
becomes "a held Pod" Succeeded phase_of sharing
becomes "a claim, once its Pod has stopped" "" reserved_for shared
release pod/sharing
becomes "namespace" gone state "namespace/$NS"

k create -f - <<<"{apiVersion: v1, kind: Node, metadata: {name: $NS}, spec: {unschedulable: true}}"
publish "$NS" "{name: gpu-0}" "ownerReferences: [$(owner "node/$NS" 'controller: true')]"
k delete "node/$NS"
becomes "the slice of a deleted node" gone state "resourceslice/$NS-$NS"
