# A workload that meets a quota says so in its Events, and a ReplicaSet and its Deployment in a
# condition too. Each goes on when the quota is raised.
plain() { "$@" | sed -E 's/(web|task|node)(-[a-z0-9]{5,})+/\1-X/g'; }
failure() { get "$1" -o 'jsonpath={range .items[*].status.conditions[?(@.type=="ReplicaFailure")]}{.reason}: {.message}{end}'; }
refusals() { get events --field-selector "reason=FailedCreate,involvedObject.kind=$1" -o 'jsonpath={range .items[*]}{.type} {.message}{"\n"}{end}'; }
refusal() {
  becomes "" 1 eval "refusals $1 | grep -cm 1 quota" >/dev/null
  plain refusals "$1" | grep -v combined | sort -u
}
template() { echo "template: {metadata: {labels: {app: $1}}, spec: {${2:+$2, }containers: [$(container app)]}}"; }
workload() { k create -f - <<<"{apiVersion: $1, kind: $2, metadata: {name: $3}, spec: {$4}}"; }
quota pods 'hard: {pods: 2}'
workload apps/v1 Deployment web "replicas: 3, selector: {matchLabels: {app: web}}, $(template web)"
becomes "ready" 2 get deploy/web -o 'jsonpath={.status.readyReplicas}'
workload apps/v1 StatefulSet db "selector: {matchLabels: {app: db}}, $(template db)"
workload batch/v1 Job task "$(template task 'restartPolicy: Never')"
show "ReplicaSet's Event" refusal ReplicaSet
show "StatefulSet's Event" refusal StatefulSet
show "Job's Event" refusal Job
show "ReplicaSet" plain failure rs
show "Deployment" plain failure deploy
show "Job" get job/task -o 'jsonpath=active={.status.active} failed={.status.failed} conditions={.status.conditions}'
k patch quota pods -p 'spec: {hard: {pods: 5}}'
becomes "Deployment, later" 3 get deploy/web -o 'jsonpath={.status.readyReplicas}'
becomes "its failure" "" failure deploy
becomes "StatefulSet, later" 1 get statefulset/db -o 'jsonpath={.status.readyReplicas}'
becomes "Job, later" 1 get job/task -o 'jsonpath={.status.succeeded}'
becomes "usage" pods=4 used pods

quota sets 'hard: {count/replicasets.apps: 1}'
k set image deploy/web app=app:2
progress() { get deploy/web -o "jsonpath={.status.conditions[?(@.type==\"Progressing\")].$1}"; }
becomes "no room for a ReplicaSet" ReplicaSetCreateError progress reason
show "message" plain progress message
k delete quota sets
becomes "rolled out" NewReplicaSetAvailable progress reason
