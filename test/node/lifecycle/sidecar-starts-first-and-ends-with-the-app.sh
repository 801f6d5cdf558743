# The app waits for its sidecar's startup probe. A sidecar restarts even under Never, and its exit code does not fail the Pod.
source "${BASH_SOURCE%/*}/../lib.sh"
side='trap "exit 9" TERM; until [ -e /s/crash ]; do sleep 1; done; rm /s/crash; exit 5'
probe='startupProbe: {exec: {command: [test, -e, /s/up]}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 300}'
grace=10 pod p "$(box app 'until [ -e /s/done ]; do sleep 1; done' "$mounted")" \
  "restartPolicy: Never, $scratch, initContainers: [$(box side "$side" "restartPolicy: Always, $probe, $mounted")]"
sees "before the probe passes" "side running; app waiting PodInitializing" containers p
stays "row" row p
inside p/side 'touch /s/up' >&2
sees "row after" "2/2 Running" row p
inside p/app 'touch /s/crash' >&2
sees "after the sidecar fails" "side running, ready, restarts 1, last terminated Error 5; app running, ready" containers p
inside p/side 'touch /s/done' >&2
sees "after the app ends" Succeeded phase p
sees "the sidecar's exit code" 9 field p '{.status.initContainerStatuses[0].state.terminated.exitCode}'
show "row" row p
