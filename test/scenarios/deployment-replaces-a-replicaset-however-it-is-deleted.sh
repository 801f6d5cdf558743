# A Deployment replaces its deleted ReplicaSet with a namesake, which takes over the Pods that were
# orphaned. kubectl does not mistake the namesake for what it deleted.
k create deployment web --image=web:1 --replicas=2
ready() { get "$set" -o 'jsonpath={.status.readyReplicas}'; }
k rollout status deploy/web --timeout=60s
set=$(get rs -o name)
for policy in orphan foreground background; do
  before=$(get pods -o name)
  k delete "$set" --cascade=$policy --timeout=30s && echo "$policy: deleted"
  becomes "  namesake's ready Pods" 2 ready
  becomes "  Pods" 2 count pods
  show "  of which old" eval 'get pods -o name | grep -cxF "$before"'
done
