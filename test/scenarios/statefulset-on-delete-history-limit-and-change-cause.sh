# Under OnDelete a Pod takes the new template only when someone deletes it. Revisions that no Pod uses
# are pruned to the limit, and kubectl reads the rest, with their change-causes.
k create -f - <<EOF
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, annotations: {kubernetes.io/change-cause: first}}
spec:
  replicas: 2
  revisionHistoryLimit: 1
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "db:1"}]}}
EOF
images() { get pods -o 'jsonpath={.items[*].spec.containers[0].image}'; }
status() { get sts/db -o 'jsonpath=seen={.status.observedGeneration} ready={.status.readyReplicas} current={.status.currentReplicas} updated={.status.updatedReplicas}'; }
revisions() { get controllerrevisions --sort-by=.revision -o 'jsonpath={range .items[*]}{.revision}={.data.spec.template.spec.containers[0].image} {end}' | xargs; }
becomes "status" "seen=1 ready=2 current=2 updated=2" status
show "a revision's data" get controllerrevisions -o 'jsonpath={.items[0].data}'
k annotate sts/db --overwrite kubernetes.io/change-cause=later
for version in 2 3 4; do
  k set image sts/db db=db:$version
  becomes "status, at version $version" "seen=$version ready=2 current=2 updated=" status
done
becomes "revisions" "1=db:1 3=db:3 4=db:4" revisions
show "history" kubectl -n "$NS" rollout history sts/db
show "Pods" images
k delete pod/db-0
becomes "Pods, after one is deleted" "db:4 db:1" images
becomes "status" "seen=4 ready=2 current=1 updated=1" status
show "undo to the present" kubectl -n "$NS" rollout undo sts/db --to-revision=4
k rollout undo sts/db --to-revision=3
becomes "revisions, undone" "1=db:1 4=db:4 5=db:3" revisions
k patch sts/db -p '{"spec":{"updateStrategy":{"type":"RollingUpdate"}}}'
becomes "status, rolled" "seen=6 ready=2 current=2 updated=2" status
becomes "revisions" "4=db:4 5=db:3" revisions
