# A bound Pod ignores a cordon and a NoSchedule taint. It is rejected for a NoExecute taint that it does not tolerate.
# Needs a process: no
# Alone: it taints the node.
source "${BASH_SOURCE%/*}/../lib.sh"
bound() { pod "$1" "$(box app "$idle")" "nodeName: node-1${2:+, $2}" "$3"; }
tolerant='tolerations: [{key: example.com/evict, operator: Exists}]'
k cordon node-1
k taint node node-1 example.com/avoid:NoSchedule example.com/evict:NoExecute
bound tolerant "$tolerant"
sees "tolerant" Running phase tolerant
bound plain '' "$held"
sees "plain" "Failed TaintToleration" phase plain
show "message" field plain '{.status.message}'
drop plain
k taint node node-1 example.com/avoid- example.com/evict-
k uncordon node-1
