# A running Pod has five true conditions, three Events, a QoS class by its resources, and waits for its readiness gates.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
pod plain "$(box app "$idle")"
pod some "$(box app "$idle" 'resources: {requests: {cpu: 1m}}')"
pod exact "$(box app "$idle" 'resources: {limits: {cpu: 100m, memory: 64Mi}}')"
pod gated "$(box app "$idle")" 'readinessGates: [{conditionType: example.com/open}]'
ready plain
show "row" row plain
show "conditions" conditions plain
show "containers" containers plain
show "started, image, generation seen" field plain '{.status.containerStatuses[0].started} {.status.containerStatuses[0].image} {.status.observedGeneration}'
show "status has" get pod/plain -o 'go-template={{range $key, $_ := .status}}{{$key}} {{end}}.'
show "its container's status has" get pod/plain -o 'go-template={{range $key, $_ := index .status.containerStatuses 0}}{{if ne $key "user"}}{{$key}} {{end}}{{end}}.'
sees "Events" "Created Pulled Started" events plain
show "QoS of plain, some, exact" get pod plain some exact -o 'jsonpath={.items[*].status.qosClass}'
sees "gated's row" "1/1 Running" row gated
show "gated's conditions" conditions gated
k patch pod/gated --subresource=status -p 'status: {conditions: [{type: example.com/open, status: "True"}]}'
sees "once the gate opens, Ready" True field gated '{.status.conditions[?(@.type=="Ready")].status}'
