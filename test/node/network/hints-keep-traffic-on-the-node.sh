# A client keeps to the endpoints that are hinted for its node, if there are any, and if every endpoint has such a hint.
source "${BASH_SOURCE%/*}/../lib.sh"
k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}"
for name in a b c; do server $name; done
pod client "$(box app "$idle")"
ready a b c client
# slice POD [HINTS]: makes the Pod an endpoint.
slice() {
  k apply -f - <<<"{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, ports: [{name: http, port: 8080}],
    metadata: {name: $1, labels: {kubernetes.io/service-name: web}},
    endpoints: [{addresses: [$(field "$1" '{.status.podIP}')]${2:+, hints: $2}}]}"
}
slice b '{forNodes: [{name: elsewhere}]}'
sees "none for this node" b answers client web
slice a "{forNodes: [{name: $(field client '{.spec.nodeName}')}]}"
sees "one for this node" a answers client web
slice c
sees "one without hints" "a b c" answers client web
