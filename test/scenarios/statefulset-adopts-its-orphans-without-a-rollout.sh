# A StatefulSet that is deleted with --cascade=orphan and made again takes back its Pods and revisions,
# and restarts nothing. It adopts only Pods that have its name, and waits for a name that is taken.
statefulset() {
  k create -f - <<<"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2,
    selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: 'db:1'}]}}}}"
}
owners() { get pods -o 'jsonpath={range .items[*]}{.metadata.name}={.metadata.ownerReferences[*].kind} {end}' | xargs; }
status() { get sts/db -o 'jsonpath=replicas={.status.replicas} ready={.status.readyReplicas} updated={.status.updatedReplicas} collisions={.status.collisionCount}'; }
same_pod() { [[ $(uid pod/db-1) == "$before" ]] && echo yes; }
statefulset
k run other-0 --image=db:1 --labels=app=db
becomes "status" "replicas=2 ready=2 updated=2 collisions=0" status
before=$(uid pod/db-1)
k delete sts/db --cascade=orphan
show "owners, orphaned" owners
statefulset
becomes "owners" "db-0=StatefulSet db-1=StatefulSet other-0=" owners
becomes "status" "replicas=2 ready=2 updated=2 collisions=0" status
show "revisions" get controllerrevisions -o 'jsonpath={range .items[*]}{.revision}:{.metadata.ownerReferences[*].kind}{end}'
show "the same Pod" same_pod
k label pod/db-1 app-
becomes "owners, after a relabelling" "db-0=StatefulSet db-1= other-0=" owners
becomes "status" "replicas=1 ready=1 updated=1 collisions=0" status
k delete pod/db-1
becomes "owners, once the name is free" "db-0=StatefulSet db-1=StatefulSet other-0=" owners
