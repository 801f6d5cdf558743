# A deleted Service loses its name and its address while its Pods go on; a new one of that name is found again.
source "${BASH_SOURCE%/*}/../lib.sh"
service web
server a
pod client "$(box app "$idle")"
ready a client
sees "at first" a fetch client web
address=$(get service/web -o 'jsonpath={.spec.clusterIP}')
k delete service/web
sees "by name" "unknown name" fetch client web
reached() { [[ $(fetch client "$address") == a ]] && echo yes || echo no; }
sees "its address still answers" no reached
show "the Pod" fetch client "$(field a '{.status.podIP}'):8080"
service web
sees "made again" a fetch client web
