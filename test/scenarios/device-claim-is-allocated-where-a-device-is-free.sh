# A Pod goes to the node that has a free device for its claim. Until there is one, it says what is missing.
# shellcheck source=test/device-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../device-lib.sh"
claim first >&2
consumer first "resourceClaimName: first"
refused first
class "config: [{opaque: {driver: $DRIVER, parameters: {from: class}}}]"
full() { scheduling "$1" message | grep -c 'cannot allocate'; }
becomes "with a class" 1 full first
refused first
publish node-2 "{name: gpu-0, attributes: {model: {string: small}}}"
becomes "with a device" node-2 node_of first
becomes "phase" Running phase_of first
show "status" get resourceclaim/first -o 'jsonpath={.status}'
show "finalizers" finalizers first

claim second "$(request), config: [{opaque: {driver: $DRIVER, parameters: {from: claim}}}]" >&2
consumer second "resourceClaimName: second"
refused second
k delete pod/first
becomes "second, once the device is free" node-2 node_of second
becomes "first claim" pending claim_state first
becomes "its finalizers" "" finalizers first
show "configuration" get resourceclaim/second -o 'jsonpath={.status.allocation.devices.config}'

publish node-3 "{name: gpu-0, attributes: {model: {string: small}}}, {name: gpu-1, attributes: {model: {string: large}}}"
model() { echo "selectors: [{cel: {expression: 'device.attributes[\"$DRIVER\"].$1'}}]"; }
claim choosy "requests: [{name: card, firstAvailable: [{name: huge, deviceClassName: $NS, $(model 'model == "huge"')},
  {name: large, deviceClassName: $NS, $(model 'model == "large"')}, {name: any, deviceClassName: $NS}]}]" >&2
consumer choosy "resourceClaimName: choosy"
becomes "the first choice that exists" card/large=node-3/gpu-1 allocated choosy
show "its configuration" get resourceclaim/choosy -o 'jsonpath={.status.allocation.devices.config}'
claim broken "$(request "$(model 'absent == 1')")" >&2
consumer broken "resourceClaimName: broken"
becomes "a selector that fails" SchedulerError scheduling broken reason
show "  because" eval "scheduling broken message | grep -o '^running .* filter plugin: claim [^:]*: selector #0\\|no such key: absent' | xargs -d '\\n'"
claim greedy "$(request 'count: 33')" >&2
consumer greedy "resourceClaimName: greedy"
becomes "more than a claim can hold" SchedulerError scheduling greedy reason
claim empty " " >&2
consumer empty "resourceClaimName: empty"
becomes "a claim for nothing" allocated,reserved claim_state empty
show "its allocation" get resourceclaim/empty -o 'jsonpath={.status.allocation}'
