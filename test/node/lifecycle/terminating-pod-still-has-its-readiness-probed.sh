# A Pod that is shutting down stays ready until its readiness probe fails, and its liveness probe no longer stops it.
source "${BASH_SOURCE%/*}/../lib.sh"
check='{exec: {command: [test, "!", -e, /tmp/sick]}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 1}'
grace=120 pod p "$(box app 'echo up; until [ -e /tmp/done ]; do sleep 1; done' "readinessProbe: $check, livenessProbe: $check")" "" "$held"
sees "logs" up logs p
ready p
k delete pod/p --wait=false
sees "Events" "Created Killing Pulled Started" events p
stays "while it shuts down" containers p
inside p 'touch /tmp/sick' >&2
sees "once its probes fail" "app running" containers p
SETTLE_SECONDS=5 stays "later" containers p
show "row" row p
inside p 'touch /tmp/done' >&2
sees "at the end" Succeeded phase p
drop p
