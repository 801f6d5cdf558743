# A sidecar's readiness counts for the Pod but does not hold the app. A new image restarts a sidecar alone.
source "${BASH_SOURCE%/*}/../lib.sh"
probe='readinessProbe: {exec: {command: [test, -e, /s/ok]}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 1}'
pod p "$(box app "$idle")" "$scratch, initContainers: [$(box side "$idle" "restartPolicy: Always, $probe, $mounted"), $(box setup true)]"
sees "containers" "side running; setup terminated Completed 0, ready; app running, ready" containers p
show "row" row p
show "conditions" conditions p
show "why not ready" field p '{.status.conditions[?(@.type=="Ready")].message}'
inside p/side 'touch /s/ok' >&2
sees "once it is ready" "2/2 Running" row p
k set image pod/p side=example.com/pause:1
sees "with a new image" "side running, ready, restarts 1, last terminated Completed 0; setup terminated Completed 0, ready; app running, ready" containers p
