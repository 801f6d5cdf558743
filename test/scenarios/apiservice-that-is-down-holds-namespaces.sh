# An APIService says why it is not available. Its requests get 503, discovery fails, and no namespace can be deleted.
# Alone: it holds every namespace.
# shellcheck source=test/aggregation-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../aggregation-lib.sh"
api=v1.$NS.example.com
step() {
  becomes "$1" "$2" availability "$api"
  show "  because" availability "$api" message
}
register "$NS.example.com" v1 "namespace: $NS, name: backend"
step "no Service" ServiceNotFound
get "apiservice/$api" --no-headers | awk '{print $2, $3, $4}' | sed "s/$NS/NS/"
k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: backend}, spec: {clusterIP: None, ports: [{name: web, port: 80}]}}"
step "another port" ServicePortError
k patch service/backend --type merge -p '{"spec": {"ports": [{"name": "https", "port": 443}]}}'
step "no selector" EndpointsNotFound
k delete service/backend
k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: backend},
  spec: {clusterIP: None, selector: {app: absent}, ports: [{name: https, port: 443}]}}"
step "no Pods" MissingEndpoints

show "a request" kubectl get --raw "/apis/$NS.example.com/v1/widgets"
show "its group" kubectl get --raw "/apis/$NS.example.com"

k create namespace "$NS-held"
kubectl create configmap -n "$NS-held" content >&2
k delete namespace "$NS-held" --wait=false
becomes "the namespace" NamespaceDeletionDiscoveryFailure/DiscoveryFailed true_conditions "namespace/$NS-held"
show "  because" get "namespace/$NS-held" -o 'jsonpath={.status.conditions[0].message}'
show "its contents" kubectl get -n "$NS-held" configmaps -o name
k delete "apiservice/$api"
becomes "without the APIService" gone state "namespace/$NS-held"
show "its group" kubectl get --raw "/apis/$NS.example.com"
