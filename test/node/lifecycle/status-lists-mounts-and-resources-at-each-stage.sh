# A container's status lists its mounts from the start, and its resources once it runs. A finished Pod keeps its address.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
fields='resources: {requests: {cpu: 1m}}, volumeMounts: [{name: s, mountPath: /s}, {name: s, mountPath: /ro, readOnly: true}]'
first='index .status.containerStatuses 0'
pod runs "$(box app "$idle" "$fields")" "$scratch, automountServiceAccountToken: false, initContainers: [$(box setup true "$mounted")]"
pod waits "$(box app "$idle" "$fields")" 'automountServiceAccountToken: false, volumes: [{name: s, configMap: {name: absent}}]'
pod done "$(box app true "$fields")" "$scratch, automountServiceAccountToken: false, restartPolicy: Never"
ready runs
sees "waits" "0/1 ContainerCreating" row waits
sees "done" Succeeded phase done
for name in runs waits done; do
  show "$name's status has" keys $name
  show "its container's has" keys $name "$first"
  show "mounts" field $name '{.status.containerStatuses[0].volumeMounts}'
  show "started" field $name '{.status.containerStatuses[0].started}'
done
show "the init container's status has" keys runs 'index .status.initContainerStatuses 0'
show "done's last state has" keys done "($first).state.terminated"
show "order of conditions" field runs '{.status.conditions[*].type}'
