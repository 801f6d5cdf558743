# A Pod that is being deleted gets connections only while it still serves and no other is ready.
source "${BASH_SOURCE%/*}/../lib.sh"
service web
grace=120 server old web "" 'lifecycle: {preStop: {exec: {command: [sh, -c, "until [ -e /tmp/go ]; do sleep 0.2; done"]}}}'
pod client "$(box app "$idle")"
ready old client
sees "at first" old answers client web
k delete pod/old --wait=false
terminating() { get endpointslices -l kubernetes.io/service-name=web -o 'jsonpath={.items[*].endpoints[*].conditions.terminating}'; }
sees "terminating" true terminating
stays "it is the only one" answers client web
server new
ready new
sees "another is ready" new answers client web
k delete pod/new
sees "the other has gone" old answers client web
inside old 'rm /tmp/w/index.html' >&2
sees "it no longer serves" refused fetch client web
inside old 'touch /tmp/go' >&2
