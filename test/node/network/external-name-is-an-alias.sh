# An ExternalName Service is a CNAME, which the cluster follows to its own names. It has no address, and no port mapping.
source "${BASH_SOURCE%/*}/../lib.sh"
service web
server a
k create service externalname alias --external-name "web.$NS.svc.cluster.local"
k create service externalname twice --external-name "alias.$NS.svc.cluster.local"
k create service externalname broken --external-name "missing.$NS.svc.cluster.local"
k create service externalname away --external-name db.example.com
pod client "$(box app "$idle")"
ready a client
zone=$NS.svc.cluster.local
sees "through the alias" a fetch client alias
show "through two" fetch client twice
show "its records" lookup client a "alias.$zone"
show "the records of two" lookup client a "twice.$zone"
show "an outside name" lookup client cname "away.$zone"
show "a target that does not exist" fetch client broken
show "variables" inside client 'env | grep -c ^ALIAS_; true'
k patch service/alias -p "{\"spec\": {\"externalName\": \"missing.$zone\"}}"
sees "changed" "unknown name" fetch client alias
