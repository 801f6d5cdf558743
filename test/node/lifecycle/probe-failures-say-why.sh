# The Events of failed probes and hooks give the probe's output, and say why the container is stopped.
source "${BASH_SOURCE%/*}/../lib.sh"
failing="{exec: {command: $(shell 'printf sick; exit 1')}, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 1}"
pod live "$(box app "$idle" "livenessProbe: $failing")"
pod start "$(box app "$idle" "startupProbe: $failing")"
pod last "$(box app "$idle" "livenessProbe: $failing")" "restartPolicy: Never"
pod beside "$(box app "$idle" "livenessProbe: $failing"), $(box other "$idle")" "restartPolicy: Never"
pod hook "$(box app "$idle" "lifecycle: {postStart: {exec: {command: ['false']}}}")" "restartPolicy: Never"
stopped() { [[ $(messages "$1" Killing) ]] && echo yes; }
for name in live start last beside; do
  sees "$name is stopped" yes stopped $name
  show "failure" eval "messages $name Unhealthy | grep sick"
  show "stop" messages $name Killing
done
sees "hook" "Created FailedPostStartHook! Killing Pulled Started" events hook
show "failure" messages hook FailedPostStartHook
show "stop" eval "messages hook Killing | grep -v Stopping"
