# A Pod reaches itself through its Service, and then sees another address than its own. A named port may differ from Pod to Pod.
source "${BASH_SOURCE%/*}/../lib.sh"
k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: web},
  spec: {selector: {app: web}, ports: [{port: 80, targetPort: site}]}}"
server a web "" 'ports: [{name: site, containerPort: 8080}]'
ready a
sees "itself" a fetch a web
address=$(field a '{.status.podIP}')
own() { [[ $(fetch a "$1/cgi-bin/peer") == "$address" ]] && echo yes || echo no; }
show "it sees its own address, through the Service" own web
show "it sees its own address, directly" own "$address:8080"
pod b "$(box app "${serve/8080/9090}" 'ports: [{name: site, containerPort: 9090}]')" "" "labels: {app: web}"
server unnamed
ready b unnamed
sees "each Pod with the named port" "a b" answers a web
reached() { [[ $(fetch a "$1") == [ab] ]] && echo yes || echo no; }
show "a port that the Service lacks answers" reached web:8080
