# An update stops at the first new Pod that does not become ready. After an undo, a Parallel set
# replaces that Pod, while an ordered one waits until someone deletes it.
for policy in OrderedReady Parallel; do
  k create -f - <<<"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: ${policy,,}}, spec: {replicas: 3, podManagementPolicy: $policy,
    selector: {matchLabels: {app: $policy}}, template: {metadata: {labels: {app: $policy}}, spec: {containers: [{name: db, image: 'db:1'}]}}}}"
done
status() { get sts -o 'jsonpath={range .items[*]}{.status.observedGeneration}:ready={.status.readyReplicas},current={.status.currentReplicas},updated={.status.updatedReplicas} {end}' | xargs; }
becomes "ordered and parallel" "1:ready=3,current=3,updated=3 1:ready=3,current=3,updated=3" status
k patch sts orderedready parallel -p '{"spec":{"template":{"metadata":{"annotations":{"kinship.dev/ready":"false"}}}}}'
becomes "updating" "2:ready=2,current=2,updated=1 2:ready=2,current=2,updated=1" status
stays "later" status
k rollout undo sts orderedready parallel
becomes "undone" "3:ready=2,current=2,updated=2 3:ready=3,current=3,updated=3" status
stays "later" status
k delete pod/orderedready-2
becomes "once the Pod is deleted" "3:ready=3,current=3,updated=3 3:ready=3,current=3,updated=3" status
