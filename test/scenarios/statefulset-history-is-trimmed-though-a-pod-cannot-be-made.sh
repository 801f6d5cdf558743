# A StatefulSet deletes the revisions past its limit even while the name of one of its Pods is taken.
k run db-1 --image=other:1
k create -f - <<<"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 1, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: 'db:1'}]}}}}"
revisions() { get controllerrevisions -o 'jsonpath={.items[*].revision}' | xargs -n 1 | sort | xargs; }
k rollout status sts/db --timeout=60s >/dev/null
k set image sts/db db=db:2
k rollout status sts/db --timeout=60s >/dev/null
becomes "after an update" "1 2" revisions
k patch sts db -p '{"spec": {"replicas": 2, "revisionHistoryLimit": 0}}'
becomes "with no history, and a Pod that cannot be made" "2" revisions
