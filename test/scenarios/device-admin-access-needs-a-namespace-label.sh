# Admin access needs a label on the namespace. It reaches a device that is in use, and does not take it from others.
# shellcheck source=test/device-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../device-lib.sh"
class
publish node-3 "{name: gpu-0}"
show "without the label" claim monitor "$(request 'adminAccess: true')"
k label namespace "$NS" resource.kubernetes.io/admin-access=true
show "with it" claim monitor "$(request 'adminAccess: true')"
consumer monitor "resourceClaimName: monitor"
becomes "monitor" node-3 node_of monitor
claim user >&2
consumer user "resourceClaimName: user"
becomes "user" node-3 node_of user
claim second "$(request 'adminAccess: true, allocationMode: All')" >&2
consumer second "resourceClaimName: second"
becomes "second" node-3 node_of second
show "its results" get resourceclaim/second -o 'jsonpath={.status.allocation.devices.results}'
