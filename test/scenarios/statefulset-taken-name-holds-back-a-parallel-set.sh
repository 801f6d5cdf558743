# A parallel StatefulSet that cannot create a Pod finishes that batch of 1, 2, 4 and so on, and neither goes on nor scales down.
pods() { get pods -l "app=$1" -o 'jsonpath={.items[*].metadata.name}'; }
k run db-1 --image app:1
k create -f - <<<"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 5, podManagementPolicy: Parallel,
  selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}"
becomes "with db-1 taken" "db-0 db-2" pods db
stays "later" pods db
k scale sts/db --replicas 2
stays "scaled to 2" pods db
k scale sts/db --replicas 1
becomes "scaled to 1" db-0 pods db
