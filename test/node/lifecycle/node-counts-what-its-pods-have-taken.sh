# A bound Pod is rejected if other Pods have its host port or its resource. A Pod that has gone frees both.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
widget=example.com/$NS port=$((20000 + RANDOM % 10000))
bound() { pod "$1" "$(box app "$idle" "$2")" "nodeName: node-1"; }
on_port() { bound "$1" "ports: [{containerPort: 80, hostPort: $port${2:+, $2}}]"; }
with_widgets() { bound "$1" "resources: {limits: {$widget: $2}}"; }
offer() { k patch node/node-1 --subresource=status -p "status: {capacity: {$widget: $1}, allocatable: {$widget: $1}}"; }
offer 3
on_port first
ready first
with_widgets two 2
ready two
on_port second
on_port one-address 'hostIP: 127.0.0.1'
on_port udp 'protocol: UDP'
with_widgets two-more 2
with_widgets one-more 1
sees "the same port" "Failed NodePorts" phase second
show "message" field second '{.status.message}'
sees "on one address" "Failed NodePorts" phase one-address
sees "for UDP" Running phase udp
sees "two more widgets" "Failed OutOfexample.com/NS" phase two-more
show "message" field two-more '{.status.message}'
sees "one more" Running phase one-more
k delete pod first two
on_port third
with_widgets two-again 2
sees "the port, once it is free" Running phase third
sees "the widgets, once they are free" Running phase two-again
show "a rejected Pod is not tried again" phase second
offer null
