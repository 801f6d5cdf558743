# A container does not start with a Localhost seccomp profile that is not on the node, unless it names another profile itself.
source "${BASH_SOURCE%/*}/../lib.sh"
missing='securityContext: {seccompProfile: {type: Localhost, localhostProfile: missing.json}}'
pod own "$(box app "$idle" "$missing")"
pod overridden "$(box app "$idle" 'securityContext: {seccompProfile: {type: Unconfined}}')" "$missing"
sees own 'app waiting CreateContainerError' containers own
wait_seconds=10 sees overridden 'app running, ready' containers overridden
