# Until its startup probe passes a container is not started, and its liveness probe does not run. Too many failures stop it.
source "${BASH_SOURCE%/*}/../lib.sh"
check() { echo "{exec: {command: [test, -e, /tmp/up]}, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: $1}"; }
started() { field "$1" '{.status.containerStatuses[0].started}'; }
pod patient "$(box app "$idle" "startupProbe: $(check 300), livenessProbe: $(check 1)")"
pod hasty "$(box app 'sleep 3600' "startupProbe: $(check 2)")" "restartPolicy: Never"
sees "patient's Events" "Created Pulled Started Unhealthy!" events patient
sees "hasty's phase" Failed phase hasty
show "hasty's containers" containers hasty
sees "hasty's Events" "Created Killing Pulled Started Unhealthy!" events hasty
stays "patient's containers" containers patient
show "patient's row" row patient
show "started" started patient
inside patient 'touch /tmp/up' >&2
sees "once it passes" "app running, ready" containers patient
show "started" started patient
