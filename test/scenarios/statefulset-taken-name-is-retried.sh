# A StatefulSet whose Pod's name is taken keeps trying, and so restores a revision whose deletion would not wake it.
revisions() { get controllerrevisions -l app=db -o 'jsonpath={.items[*].revision}'; }
k run db-1 --image app:1
k create -f - <<<"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2,
  selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}"
becomes "ready replicas" 1 get sts/db -o 'jsonpath={.status.readyReplicas}'
sleep 1
k delete controllerrevisions -l app=db --wait=false
becomes "its revision" 1 revisions
