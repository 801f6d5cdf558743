# A container waits in CreateContainerConfigError, after its image is found, for the first thing that is wrong with it.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
root='securityContext: {runAsNonRoot: true, runAsUser: 0}'
why() { field "$1" '{.status.containerStatuses[0].state.waiting.message}'; }
pod root "$(box app "$idle" "$root"), $(box other "$idle")"
pod split "$(box app "$idle" 'securityContext: {runAsUser: 0}')" 'securityContext: {runAsNonRoot: true, runAsUser: 1234}'
pod both "$(box app "$idle" "$root, envFrom: [{secretRef: {name: absent}}]")"
pod path "$(box app "$idle" 'env: [{name: EMPTY}], volumeMounts: [{name: s, mountPath: /s, subPathExpr: "$(UNSET)/$(EMPTY)"}]')" "$scratch"
pod init "$(box app "$idle")" "restartPolicy: Never, initContainers: [$(box setup true "$root")]"
for name in root split both path; do
  sees "$name" CreateContainerConfigError field $name '{.status.containerStatuses[0].state.waiting.reason}'
  show "why" why $name
done
sees "root's containers" "app waiting CreateContainerConfigError; other running, ready" containers root
show "its conditions" conditions root
sees "both's Events" "Failed! Pulled" events both
show "their messages" messages both
sees "init" "0/1 Init:CreateContainerConfigError" row init
show "its phase" phase init
