# A Deployment's annotations and minReadySeconds reach its current ReplicaSet without a rollout. A
# template that comes back keeps its former revisions, and each step of a rollout is an Event.
unhash() { sed -E 's/web-[b-df4-9]{6,10}/web-HASH/g'; }
sets() {
  get rs -o 'jsonpath={range .items[*]}{.spec.template.spec.containers[0].image} minReady={.spec.minReadySeconds} {.metadata.annotations}{"\n"}{end}' |
    sed 's#deployment.kubernetes.io/##g' | sort
}
conditions() { get deploy/web -o 'jsonpath={range .status.conditions[*]}{.type}={.status} {.reason}: {.message}{"\n"}{end}' | sort | unhash; }
events() { get events --field-selector "involvedObject.kind=$1" -o 'jsonpath={range .items[*]}{.source.component} {.type} {.reason}: {.message}{"\n"}{end}' | unhash; }
rolled() { k rollout status deploy/web --timeout=60s; }
k create deployment web --image=web:1 --replicas=2
rolled
k annotate deploy/web kubernetes.io/change-cause=first
rolled
k patch deploy/web -p '{"metadata":{"annotations":{"kubernetes.io/change-cause":"second"}},"spec":{"template":{"spec":{"containers":[{"name":"web","image":"web:2"}]}}}}'
rolled
becomes "Events" 5 count events --field-selector involvedObject.kind=Deployment
show "Deployment" events Deployment
show "ReplicaSets" eval "events ReplicaSet | sed -E 's/-[a-z0-9]{5}$//' | sort -u"
show "conditions" conditions
for _ in 1 2 3; do
  k rollout undo deploy/web
  rolled
done
k patch deploy/web -p '{"spec":{"minReadySeconds":1}}'
rolled
show "after three undos" sets
show "generation" get deploy/web -o 'jsonpath={.metadata.generation}'
k rollout restart deploy/web
rolled
show "history, after a restart" eval "k rollout history deploy/web 2>&1 | grep -E '^[0-9]' | xargs"
k annotate deploy/web deprecated.deployment.rollback.to=4
becomes "rolled back by annotation" "web:2 7" get deploy/web -o 'jsonpath={.spec.template.spec.containers[0].image} {.metadata.annotations.deployment\.kubernetes\.io/revision}'
show "annotations" get deploy/web -o 'jsonpath={.metadata.annotations}'
