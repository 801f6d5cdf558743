# Each Pod gets its own claim from a template. The claim goes when the Pod ends.
# shellcheck source=test/device-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../device-lib.sh"
unnamed() { "$@" | sed -E 's/-[bcdfghj-np-tv-xz24-9]{5}\b/-RANDOM/g'; }
has_claim() { [[ -n $(claim_of "$1") ]] && echo yes; }
class
consumer trainer "resourceClaimTemplateName: gpu"
failure trainer
show "status" get pod/trainer -o 'jsonpath={.status.phase} {.status.conditions}'
template gpu "labels: {team: ml}, annotations: {note: kept}"
becomes "has a claim" yes has_claim trainer
made=$(claim_of trainer)
show "statuses" unnamed get pod/trainer -o 'jsonpath={.status.resourceClaimStatuses}'
show "claim" get "resourceclaim/$made" -o 'jsonpath={.metadata.generateName} {.metadata.labels} {.metadata.annotations} {.metadata.ownerReferences}'
show "spec" get "resourceclaim/$made" -o 'jsonpath={.spec}'
refused trainer
publish node-2 "{name: gpu-0}"
becomes "trainer" node-2 node_of trainer
becomes "phase" Running phase_of trainer
show "statuses" unnamed get pod/trainer -o 'jsonpath={.status.resourceClaimStatuses}'

consumer batch "resourceClaimTemplateName: gpu" "restartPolicy: Never"
refused batch
k delete pod/trainer
becomes "batch, once the device is free" Succeeded phase_of batch
becomes "claims, when one Pod has gone and the other has ended" 0 count resourceclaims

long=$(printf 'p%.0s' {1..70})
consumer "$long" "resourceClaimTemplateName: gpu"
becomes "a long name" yes has_claim "$long"
show "  is cut" get resourceclaims -o 'jsonpath={.items[*].metadata.generateName}'
becomes "its node" node-2 node_of "$long"

consumer unlucky "resourceClaimTemplateName: gpu"
refused unlucky
k delete "resourceclaim/$(claim_of unlucky)"
stays "claims, after a Pod has lost its own" count resourceclaims
