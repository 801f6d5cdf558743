# Named ports have SRV records, and the addresses of Services and of their endpoints have PTR records.
source "${BASH_SOURCE%/*}/../lib.sh"
service web
service team 'clusterIP: None'
server a
server b team 'hostname: ada, subdomain: team'
server c team
pod client "$(box app "$idle")"
ready a b c client
zone=$NS.svc.cluster.local
dashed() { field "$1" '{.status.podIP}' | tr . -; }
names="s/\b$(dashed a)\b/A-DASHED/g; s/\b$(dashed c)\b/C-DASHED/g"
records() { lookup client "$@" | sed "$names"; }
reverse() { records ptr "$(field "$1" '{.status.podIP}' | tr . '\n' | paste -sd '\n' | tac | paste -sd .).in-addr.arpa"; }
sees "ready" "Pod/b Pod/c" records a "team.$zone"
sees "reached" a fetch client web
show "a named port" records srv "_http._tcp.web.$zone"
show "every port" records srv "web.$zone"
show "another protocol" records srv "_http._udp.web.$zone"
show "another name" records srv "_ftp._tcp.web.$zone"
show "a headless Service's port" records srv "_http._tcp.team.$zone"
show "an endpoint without a hostname" records a "$(dashed c).team.$zone"
show "an endpoint with one, by its address" records a "$(dashed b).team.$zone"
show "an endpoint of a Service with an address" records a "$(dashed a).web.$zone"
for name in a b c client; do show "$name's address" reverse $name; done
