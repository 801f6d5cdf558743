# Events say which container they are about, and why it was stopped.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
stops() { messages p Killing | grep -c .; }
pod p "$(box app "$idle")" "initContainers: [$(box setup true), $(box side "$idle" 'restartPolicy: Always')]" "$held"
ready p
k set image pod/p app=example.com/pause:1
sees "restarts" 1 field p '{.status.containerStatuses[0].restartCount}'
k set image pod/p setup=example.com/pause:1
k patch pod/p --subresource=ephemeralcontainers -p "spec: {ephemeralContainers: [$(box debug "$idle")]}"
sees "debug" "running" get pod/p -o 'go-template={{range $state, $_ := (index .status.ephemeralContainerStatuses 0).state}}{{$state}}{{end}}'
show "a finished init container does not run again" field p '{.status.initContainerStatuses[0].restartCount}'
k delete pod/p --wait=false
sees "grace, once it has stopped" 0 field p '{.metadata.deletionGracePeriodSeconds}'
sees "stops" 4 stops
show "Events" messages p
drop p
