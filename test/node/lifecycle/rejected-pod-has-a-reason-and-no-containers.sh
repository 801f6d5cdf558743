# A Pod that its node rejects is Failed for the first check that it fails, has no container statuses, and can be deleted at once.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
bound() { pod "$1" "$(box app "$idle" "$2")" "nodeName: node-1${3:+, $3}" "$4"; }
why() { field "$1" '{.status.message}' | sed -E 's/used: [0-9]+, capacity: [1-9][0-9]*/used: N, capacity: N/'; }
absent='{key: example.com/disk, operator: Exists}'
bound disk 'resources: {requests: {ephemeral-storage: 1000Ti}}'
bound pages 'resources: {limits: {hugepages-64Ki: 64Ki, memory: 64Mi}}'
bound both 'resources: {requests: {cpu: 10000, memory: 1000Ti}}' 'nodeSelector: {example.com/disk: fast}'
bound init '' "initContainers: [$(box setup true 'resources: {requests: {memory: 1000Ti}}')]"
bound affinity '' "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [$absent]}]}}}"
bound label '' '' 'labels: {kubernetes.io/os: windows}'
pod scheduled "$(box app "$idle")" 'os: {name: windows}'
for name in disk pages both init affinity label scheduled; do
  sees "$name" Failed field $name '{.status.phase}'
  show "reason" field $name '{.status.reason}'
  show "message" why $name
done
for name in affinity scheduled; do
  show "$name's status has" keys $name
  show "its conditions" conditions $name
done
sees "affinity's Events" "NodeAffinity!" events affinity
show "their messages" messages affinity
k delete pod/affinity --wait=false
show "deleted" state pod/affinity
