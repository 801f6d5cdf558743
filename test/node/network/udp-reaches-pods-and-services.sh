# A datagram reaches a Pod by its address or through a Service, and the reply comes back. It needs udp:1 from images/build-images.
source "${BASH_SOURCE%/*}/../lib.sh"
k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: echo}, spec: {selector: {app: echo},
  ports: [{name: udp, protocol: UDP, port: 7, targetPort: 7007}, {name: tcp, port: 7, targetPort: 8080}]}}"
pod echo "{name: udp, image: 'example.com/udp:1', command: [udp, serve, '7007']}, $(box tcp "$serve")" "" "labels: {app: echo}"
pod client "{name: app, image: 'example.com/udp:1', command: $(shell "$idle")}"
ready echo client
address=$(field echo '{.status.podIP}')
sees "by address" "echo got one" inside client "udp ask $address 7007 one"
sees "by Service" "echo got two" inside client "udp ask echo 7 two"
sees "TCP on the same Service port" echo fetch client echo:7
show "a closed port" inside client "udp ask $address 7008 three; true"
