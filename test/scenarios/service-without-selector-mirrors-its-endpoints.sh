# The Endpoints that a user writes for a Service with no selector are mirrored into slices, one for each
# address family, and go with the Service.
slices() { get endpointslices -o 'jsonpath={range .items[*]}{.addressType}:{.ports[*].port}:{range .endpoints[*]}{.addresses[0]}={.conditions.ready}{end}{"\n"}{end}' | sort | xargs; }
k create -f - <<<"{apiVersion: v1, kind: Endpoints, metadata: {name: legacy, labels: {team: blue}, annotations: {note: kept}},
  subsets: [{addresses: [{ip: 192.0.2.10}], notReadyAddresses: [{ip: '2001:db8::1'}], ports: [{port: 5432}]}]}"
stays "slices, with no Service" slices
k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: legacy}, spec: {ports: [{port: 5432}]}}"
becomes "slices" "IPv4:5432:192.0.2.10=true IPv6:5432:2001:db8::1=false" slices
show "a slice" get endpointslices -o 'jsonpath={.items[0].metadata.labels} {.items[0].metadata.annotations} {.items[0].metadata.ownerReferences[*].kind}'
k patch endpoints/legacy --type=merge -p '{"subsets":[{"addresses":[{"ip":"192.0.2.11"}],"ports":[{"port":6432}]}]}'
becomes "slices, after an edit" "IPv4:6432:192.0.2.11=true" slices
k label endpoints/legacy endpointslice.kubernetes.io/skip-mirror=true
becomes "slices, skipped" "" slices
k label endpoints/legacy endpointslice.kubernetes.io/skip-mirror-
becomes "slices, mirrored again" "IPv4:6432:192.0.2.11=true" slices
k delete svc/legacy
becomes "slices, after the Service goes" "" slices
becomes "Endpoints" gone eval "state endpoints/legacy 2>/dev/null"
