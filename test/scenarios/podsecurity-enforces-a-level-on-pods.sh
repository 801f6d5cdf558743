# A namespace's enforce label refuses Pods that break its level, in the version that it names. Workloads
# get a warning, and then no Pods. An older Pod is checked again only when its images change.
level() { k label --overwrite namespace "$NS" "${@/#/pod-security.kubernetes.io/}" && sleep 0.3; }
pod() { submit Pod "$1" "schedulerName: none, ${2:+$2, }containers: [$(container app '' "${3:-}")]" "${@:4}"; }
pod old 'hostNetwork: true' >&2
level enforce=baseline
show "plain" pod plain
show "host" pod a 'hostPID: true, volumes: [{name: root, hostPath: {path: /}}]' 'ports: [{containerPort: 80, hostPort: 80}]'
show "privileged, as a dry run" pod a '' 'securityContext: {privileged: true, capabilities: {add: [SYS_ADMIN]}}' --dry-run=server
show "invalid comes first" pod a 'hostPID: true, restartPolicy: Odd'
show "older Pod's labels" kubectl -n "$NS" label pod old a=b
show "older Pod's status" kubectl -n "$NS" patch pod old --subresource=status -p 'status: {message: a}'
show "older Pod's image" kubectl -n "$NS" set image pod/old app=app:2
show "ephemeral container" kubectl -n "$NS" patch pod plain --subresource=ephemeralcontainers \
  -p 'spec: {ephemeralContainers: [{name: debug, image: shell, securityContext: {privileged: true}}]}'
level enforce=restricted
strict='securityContext: {allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: {drop: [ALL]}}'
show "plain, when restricted" pod a
show "strict" pod strict 'securityContext: {seccompProfile: {type: RuntimeDefault}}' "$strict"
show "no seccomp" pod a '' "$strict"
level enforce-version=v1.18
show "no seccomp, in 1.18" pod early '' "$strict"
show "plain, in 1.18" pod a
show "Deployment" kubectl -n "$NS" create deployment web --image web:1
failure() { get deploy/web -o "jsonpath={.status.conditions[?(@.type==\"ReplicaFailure\")].$1}" | sed -E 's/web(-[a-z0-9]+)+/web-X/'; }
becomes "its condition" FailedCreate failure reason
show "message" failure message
level enforce=privileged
becomes "when privileged" 1 get deploy/web -o 'jsonpath={.status.readyReplicas}'
