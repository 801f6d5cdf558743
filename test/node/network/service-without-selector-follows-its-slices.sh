# A Service without a selector leads where its EndpointSlices say. The policy Local keeps traffic on the node.
source "${BASH_SOURCE%/*}/../lib.sh"
k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}"
for name in a b; do server $name; done
pod client "$(box app "$idle")"
ready a b client
# slice POD NODE: makes the Pod an endpoint, which is said to be on the node.
slice() {
  k apply -f - <<<"{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, ports: [{name: http, port: 8080}],
    metadata: {name: $1, labels: {kubernetes.io/service-name: web}},
    endpoints: [{addresses: [$(field "$1" '{.status.podIP}')], nodeName: $2}]}"
}
slice a "$(field client '{.spec.nodeName}')"
slice b elsewhere
sees "both slices" "a b" answers client web
k patch service/web -p '{"spec": {"internalTrafficPolicy": "Local"}}'
sees "with the policy Local" a answers client web
k delete endpointslice/a
sees "none on this node" "no answer" fetch client web
k delete endpointslice/b
sees "none at all" refused fetch client web
