# A Pod reaches node ports and host ports at its node's address, and a Service at its external IPs.
source "${BASH_SOURCE%/*}/../lib.sh"
service web 'type: NodePort, externalIPs: [198.51.100.7]'
pod client "$(box app "$idle" 'env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]')"
ready client
port=$(get service/web -o 'jsonpath={.spec.ports[0].nodePort}')
sees "no Pods yet" refused fetch client "\$NODE:$port"
server a web "nodeName: $(field client '{.spec.nodeName}')" 'ports: [{containerPort: 8080, hostPort: 28431}]'
ready a
sees "node port" a fetch client "\$NODE:$port"
sees "host port" a fetch client '$NODE:28431'
sees "external IP" a fetch client 198.51.100.7
address=$(field client '{.status.podIP}')
preserved() { [[ $(fetch client "$1/cgi-bin/peer") == "$address" ]] && echo yes || echo no; }
show "the client's address, by node port" preserved "\$NODE:$port"
show "the client's address, by host port" preserved '$NODE:28431'
k patch service/web -p '{"spec": {"externalTrafficPolicy": "Local"}}'
sees "with the policy Local" yes preserved "\$NODE:$port"
k delete pod/a
sees "the host port, without its Pod" refused fetch client '$NODE:28431'
