# Each ClusterIP has an IPAddress that comes and goes with it, and a user's own IPAddress takes its address.
ip_of() { get "service/$1" -o 'jsonpath={.spec.clusterIP}'; }
record() { get "ipaddress/$1" -o 'jsonpath={.metadata.labels} {.spec}'; }
records() { get ipaddresses --no-headers | grep -c "services/$NS/"; }
ports='ports: [{port: 80}]'

submit Service web "$ports" >&2
ip=$(ip_of web)
show "its record" record "$ip"
k patch service/web --type merge -p '{"spec":{"type":"ExternalName","externalName":"example.com"}}'
show "as an ExternalName" state "ipaddress/$ip"
k patch service/web --type merge -p '{"spec":{"type":"ClusterIP","externalName":null}}'
ip=$(ip_of web)
show "with an address again" state "ipaddress/$ip"

submit Service headless "clusterIP: None, $ports" >&2
submit Service tried "$ports" --dry-run=server >&2
submit Service invalid "ports: [{port: 0}]" >&2
submit Service web "$ports" >&2
show "after a headless Service, a dry run and two refusals" records

k patch service/web -p '{"metadata":{"finalizers":["example.com/hold"]}}'
k delete service/web --wait=false
show "while the Service terminates" state "ipaddress/$ip"
release service/web
show "once it is gone" state "ipaddress/$ip"

k create -f - <<<"{apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 10.96.0.201},
  spec: {parentRef: {group: example.com, resource: gateways, name: a}}}"
show "a user's address" submit Service fixed "clusterIP: 10.96.0.201, $ports"
k delete ipaddress/10.96.0.201
show "once it is deleted" submit Service fixed "clusterIP: 10.96.0.201, $ports"
k delete service/fixed
show "once the Service is deleted" state ipaddress/10.96.0.201
