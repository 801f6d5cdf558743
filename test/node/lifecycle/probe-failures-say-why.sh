# The Events of failed probes and hooks give the probe's output, and say why the container is stopped.
source "${BASH_SOURCE%/*}/../lib.sh"
failing="{exec: {command: $(shell 'printf sick; exit 1')}, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 1}"
pod live "$(box app "$idle" "livenessProbe: $failing")" "restartPolicy: Never"
pod start "$(box app "$idle" "startupProbe: $failing")" "restartPolicy: Never"
pod hook "$(box app "$idle" "lifecycle: {postStart: {exec: {command: ['false']}}}")" "restartPolicy: Never"
for name in live start; do
  sees "$name" "Created Killing Pulled Started Unhealthy!" events $name
  show "failure" eval "messages $name Unhealthy | grep sick"
  show "stop" eval "messages $name Killing | grep -v Stopping"
done
sees "hook" "Created FailedPostStartHook! Killing Pulled Started" events hook
show "failure" messages hook FailedPostStartHook
show "stop" eval "messages hook Killing | grep -v Stopping"
