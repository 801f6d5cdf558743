# A Pod that cannot be created shows as ReplicaFailure on the ReplicaSet and its Deployment, and as
# an Event. The ReplicaSet tries again, and the condition goes once it succeeds.
failure() { get "$1" -o 'jsonpath={range .items[*].status.conditions[?(@.type=="ReplicaFailure")]}{.status} {.reason}{end}'; }
message() { get "$@" | sed -E 's/web-[a-z0-9]+-/web-HASH-/g'; }
k create -f - <<EOT
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: robot, containers: [{name: web, image: "web:1"}]}}
EOT
becomes "ReplicaSet" "True FailedCreate" failure rs
becomes "Deployment" "True FailedCreate" failure deploy
show "message" message deploy/web -o 'jsonpath={.status.conditions[?(@.type=="ReplicaFailure")].message}'
becomes "Events" 1 count events --field-selector reason=FailedCreate
show "Event" message events --field-selector reason=FailedCreate -o 'jsonpath={range .items[*]}{.type} {.involvedObject.kind} {.message}{end}'
show "conditions" eval "get deploy/web -o 'jsonpath={.status.conditions[*].reason}' | xargs -n1 | sort | xargs"
k create serviceaccount robot
k rollout status deploy/web --timeout=60s
becomes "ReplicaSet, later" "" failure rs
becomes "Deployment, later" "" failure deploy
