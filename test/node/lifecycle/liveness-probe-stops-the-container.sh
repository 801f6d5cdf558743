# A failed liveness probe stops the container. What follows depends on the restart policy and on the code with which it ends.
source "${BASH_SOURCE%/*}/../lib.sh"
probe='livenessProbe: {exec: {command: [test, "!", -e, /tmp/sick]}, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 1}'
pod always "$(box app 'echo up; sleep 3600 & wait' "$probe")"
grace=10 pod never "$(box app "${idle/sleep/echo up; sleep}" "$probe")" "restartPolicy: Never"
grace=10 pod on-failure "$(box app "${idle/sleep/echo up; sleep}" "$probe")" "restartPolicy: OnFailure"
for name in always never on-failure; do sees "$name" up logs $name; done
ready always never on-failure
for name in always never on-failure; do inside $name 'touch /tmp/sick' >&2; done
sees "always, which ignores SIGTERM" "app running, ready, restarts 1, last terminated Error 137" containers always
sees "always's Events" "Created Killing Pulled Started Unhealthy!" events always
sees "never, which ends with 0" "app terminated Completed 0" containers never
sees "never's phase" Succeeded phase never
sees "on-failure, which ends with 0" "app running, ready, restarts 1, last terminated Completed 0" containers on-failure
