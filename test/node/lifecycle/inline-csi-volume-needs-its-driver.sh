# An inline CSI volume whose driver is not installed holds the Pod. Each volume that fails gets its own Event.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
volumes='volumes: [{name: s, csi: {driver: absent.example.com}}, {name: c, configMap: {name: absent}}]'
failures() { messages "$1" FailedMount | grep -c .; }
pod p "$(box app "$idle" 'volumeMounts: [{name: s, mountPath: /s}, {name: c, mountPath: /c}]')" "$volumes"
pod unused "$(box app "$idle")" "$volumes"
sees "volumes that fail" 2 failures p
show "messages" messages p
sees "row" "0/1 ContainerCreating" row p
show "status has" keys p
sees "unused" "1/1 Running" row unused
