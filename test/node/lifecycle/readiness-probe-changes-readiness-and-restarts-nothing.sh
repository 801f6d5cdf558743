# A readiness probe turns Ready on and off. A closed port or a command that takes too long counts as a failure.
source "${BASH_SOURCE%/*}/../lib.sh"
pod file "$(box app "$idle" 'readinessProbe: {exec: {command: [test, -e, /tmp/ok]}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 1}')"
pod tcp "$(box app "$idle" 'readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}')"
pod http "$(box app "$idle" 'readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2}')"
pod slow "$(box app "$idle" "readinessProbe: {exec: {command: [sleep, '4']}, periodSeconds: 2}")"
for name in file tcp http slow; do
  sees "$name's Events" "Created Pulled Started Unhealthy!" events $name
  sees "$name's row" "0/1 Running" row $name
done
show "conditions" conditions file
show "why not ready" field file '{.status.conditions[?(@.type=="Ready")].message}'
inside file 'touch /tmp/ok' >&2
sees "with the file" "app running, ready" containers file
inside file 'rm /tmp/ok' >&2
sees "without it" "app running" containers file
show "slow, by now" containers slow
