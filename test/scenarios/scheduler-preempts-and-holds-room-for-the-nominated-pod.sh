# A victim gets a condition and an Event. Until it has gone, the preemptor is nominated to its node, preempts no more,
# and keeps lesser Pods out of the room. A Pod of still higher priority takes the nomination.
# shellcheck source=test/scheduler-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scheduler-lib.sh"
nominated() { get "pod/$1" -o 'jsonpath=[{.status.nominatedNodeName}]'; }
events() {
  get events.events.k8s.io --field-selector "regarding.name=$1,reason=$2" \
    -o 'jsonpath={range .items[*]}{.type} {.action} {.reportingController} [{.related.name}] {.note}{"\n"}{end}' | sort -u
}
# The victim stays terminating: on the reference because of its node's name, and on Kinship because of its annotation.
k create -f - <<<"{apiVersion: v1, kind: Node, metadata: {name: lost-$NS, $ours},
  status: {capacity: {cpu: 4, pods: 20}, conditions: [{type: Ready, status: 'True'}]}}"
k patch "node/lost-$NS" --type=merge -p '{"spec":{"taints":null}}'
priority 10
priority 20
priority 30 "preemptionPolicy: Never"
try victim "$(needs 'cpu: 3'), terminationGracePeriodSeconds: 600" "annotations: {kinship.dev/shutdown-delay: 10m}"
try polite "priorityClassName: $NS-30, $(needs 'cpu: 4')"
k delete pod/polite
try urgent "priorityClassName: $NS-10, $(needs 'cpu: 4')"
becomes "victim" terminating state pod/victim
show "its condition" get pod/victim -o 'jsonpath={range .status.conditions[?(@.type=="DisruptionTarget")]}{.status} {.reason}: {.message}{end}'
stays "its Event" events victim Preempted
show "nominated" nominated urgent
show "urgent's Events" events urgent FailedScheduling
try small "$(needs 'cpu: 1')"
k patch "node/lost-$NS" --subresource=status -p '{"status":{"allocatable":{"cpu":"4100m"}}}'
stays "urgent, tried again" why urgent
try supreme "priorityClassName: $NS-20, $(needs 'cpu: 4')"
becomes "urgent's nomination" "[]" nominated urgent
k delete pod/victim --force
becomes "supreme" "lost-$NS" node_of supreme
show "its nomination" nominated supreme
stays "the others" get pod/urgent pod/small -o 'jsonpath={.items[*].status.phase} [{.items[*].spec.nodeName}]'
