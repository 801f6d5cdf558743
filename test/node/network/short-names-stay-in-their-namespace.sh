# A short name means the Service in the Pod's own namespace; one in another namespace is reached by adding its name.
source "${BASH_SOURCE%/*}/../lib.sh"
here=$NS there=$NS-b
kubectl create namespace "$there" >&2
NS=$there becomes "" serviceaccount/default kubectl -n "$there" get serviceaccount/default -o name >/dev/null
NS=$there service web
NS=$there service only
NS=$there server far
service web
server near
ready near
NS=$there ready far
pod client "$(box app "$idle")"
ready client
sees "web" near fetch client web
sees "web in the other namespace" far fetch client "web.$there"
NS=$there sees "and back" near fetch far "web.$here"
show "a Service that only the other has" fetch client only
show "its variables" inside client 'env | grep -c ^ONLY_; true'
show "the other's Pod, by address" fetch client "$(NS=$there field far '{.status.podIP}'):8080"
kubectl delete namespace "$there" --wait=false >&2
