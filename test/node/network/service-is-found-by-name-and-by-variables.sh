# A ClusterIP Service answers at its address and by every form of its name. Only containers that start after it get its variables.
source "${BASH_SOURCE%/*}/../lib.sh"
server web
pod early "$(box app "$idle")"
ready web early
service web
sees "short name" web fetch early web
for name in "web.$NS" "web.$NS.svc" "web.$NS.svc.cluster.local" "web.$NS.svc.cluster.local."; do show "${name/$NS/NS}" fetch early "$name"; done
show "the name leads to" lookup early a "web.$NS.svc.cluster.local"
address=$(get service/web -o 'jsonpath={.spec.clusterIP}')
show "the address leads back to" lookup early ptr "$(tr . "\n" <<<"$address" | tac | paste -sd .).in-addr.arpa"
pod late "$(box app "$idle")"
pod unlinked "$(box app "$idle")" 'enableServiceLinks: false'
ready late unlinked
show "by variables" fetch late '$WEB_SERVICE_HOST:$WEB_SERVICE_PORT'
for name in early late unlinked; do show "$name's variables" inside $name "env | grep ^WEB_ | sed s/$address/ADDRESS/ | sort"; done
[[ $(fetch late web/cgi-bin/peer) == "$(field late '{.status.podIP}')" ]] && echo "the server sees the client's address"
