# A name that exists but has no record of a type gets an empty answer. Only one that does not exist gets NXDOMAIN.
source "${BASH_SOURCE%/*}/../lib.sh"
service web
service empty 'clusterIP: None'
pod client "$(box app "$idle")"
ready client
zone=$NS.svc.cluster.local
dashed=$(field client '{.status.podIP}' | tr . -)
sees "a Service with no Pods" Service/web lookup client a "web.$zone"
show "in capitals" lookup client a "WEB.$NS.SVC.Cluster.Local"
for type in aaaa txt mx cname; do show "its $type records" lookup client $type "web.$zone"; done
for type in a aaaa txt; do show "$type records of no Service" lookup client $type "missing.$zone"; done
show "a headless Service with no Pods" lookup client a "empty.$zone"
for name in "$zone" svc.cluster.local cluster.local "$NS.pod.cluster.local" "no-$zone" other.cluster.local "x.y.z.web.$zone"; do
  show "${name/$NS/NS}" lookup client a "$name"
done
show "a Pod record" lookup client a "$dashed.$NS.pod.cluster.local"
show "in no namespace" lookup client a "$dashed.no-$NS.pod.cluster.local"
show "not an address" lookup client a "client.$NS.pod.cluster.local"
show "the schema's version" inside client 'nslookup -type=txt dns-version.cluster.local | grep -o "text = .*"'
