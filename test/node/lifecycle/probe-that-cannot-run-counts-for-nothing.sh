# A liveness probe whose command or named port does not exist is an error and not a failure, so it restarts nothing.
source "${BASH_SOURCE%/*}/../lib.sh"
probed() { box app "$idle" "$1: {$2, periodSeconds: 1, failureThreshold: 1}"; }
pod command "$(probed livenessProbe 'exec: {command: [absent]}')"
pod port "$(probed livenessProbe 'tcpSocket: {port: absent}')"
pod slow "$(probed readinessProbe "exec: {command: [sleep, '30']}")"
for name in command port; do
  sees "$name's Events" "Created Pulled Started Unhealthy!" events $name
  show "they say" eval "messages $name Unhealthy | grep -o 'Liveness probe errored and resulted in unknown state' | sort -u"
  stays "$name" containers $name
done
sees "slow's Events" "Created Pulled Started Unhealthy!" events slow
show "they say" messages slow Unhealthy
