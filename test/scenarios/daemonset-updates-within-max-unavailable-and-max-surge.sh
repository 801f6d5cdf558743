# An update to Pods that never become ready stops at maxUnavailable, or with maxSurge beside the old
# Pods. An undo replaces the unready ones at once.
daemonset() {
  k create -f - <<<"{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: $1}, spec: {updateStrategy: {rollingUpdate: {$2}},
    selector: {matchLabels: {app: $1}}, template: {metadata: {labels: {app: $1}}, spec: {containers: [{name: agent, image: 'agent:1'}]}}}}"
}
images() { get pods -l "app=$1" -o 'jsonpath={range .items[*]}{.spec.containers[0].image}{"\n"}{end}' | sort | xargs; }
status() { get "ds/$1" -o 'jsonpath=current={.status.currentNumberScheduled} updated={.status.updatedNumberScheduled} available={.status.numberAvailable} unavailable={.status.numberUnavailable}'; }
daemonset replace "maxUnavailable: 34%"
daemonset surge "maxUnavailable: 0, maxSurge: 1"
for name in replace surge; do becomes "$name" "current=3 updated=3 available=3 unavailable=" status $name; done
sleep 1 # A node's oldest Pod is the one that counts, and creation times have whole seconds.
k patch ds replace surge -p '{"spec":{"template":{"metadata":{"annotations":{"kinship.dev/ready":"false"}},"spec":{"containers":[{"name":"agent","image":"agent:2"}]}}}}'
becomes "replace, Pods" "agent:1 agent:2 agent:2" images replace
becomes "surge, Pods" "agent:1 agent:1 agent:1 agent:2" images surge
stays "replace, later" status replace
show "surge, later" status surge
k rollout undo ds replace surge
for name in replace surge; do becomes "$name, undone" "agent:1 agent:1 agent:1" images $name; done
k set image ds/surge agent=agent:3
becomes "surge, updated" "agent:3 agent:3 agent:3" images surge
k rollout status ds/surge --timeout=60s
show "history" kubectl -n "$NS" rollout history ds/surge
