# The warn label warns of Pods and templates, and refuses nothing. Raising the enforced level warns of
# the Pods that exist. Labels that name no level or version are refused.
level() { kubectl label --overwrite namespace "$NS" "${@/#/pod-security.kubernetes.io/}" && sleep 0.3; }
spec="hostIPC: true, schedulerName: none, containers: [$(container app)]"
template="template: {metadata: {labels: {app: a}}, spec: {$spec}}"
task="template: {spec: {restartPolicy: Never, $spec}}"
dry() { kubectl -n "$NS" create --dry-run=server -f - <<<"{apiVersion: $1, kind: $2, metadata: {name: a}, $3}"; }
show "odd level" level enforce=odd
show "odd versions" level warn-version=1.30 audit-version=v2.0
show "audit" level audit=restricted
show "audited" submit Pod audited "$spec"
show "warn" level warn=baseline warn-version=v1.30
show "Pod" submit Pod warned "$spec"
for kind in Deployment ReplicaSet StatefulSet DaemonSet; do show $kind dry apps/v1 $kind "spec: {selector: {matchLabels: {app: a}}, $template}"; done
show "ReplicationController" dry v1 ReplicationController "spec: {$template}"
show "PodTemplate" dry v1 PodTemplate "$template"
show "Job" dry batch/v1 Job "spec: {$task}"
show "CronJob" dry batch/v1 CronJob "spec: {schedule: '@daily', jobTemplate: {spec: {$task}}}"
k create -f - <<<"{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {app: a}}, $template}}"
show "any update of a workload" kubectl -n "$NS" label deployment web a=b
show "but not its scale" kubectl -n "$NS" scale deployment web --replicas 0
submit Pod plain "schedulerName: none, containers: [$(container app)]" >&2
show "as a dry run" kubectl label --dry-run=server namespace "$NS" pod-security.kubernetes.io/enforce=baseline
show "restricted" level enforce=restricted
show "relaxed" level enforce=baseline
show "another version" level enforce-version=v1.25
