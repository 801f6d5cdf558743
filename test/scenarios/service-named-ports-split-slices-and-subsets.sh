# Pods that give a named port different numbers go into different slices and subsets. One that lacks
# the port is listed without it. A sidecar's ports count. Ports are not listed in the Service's order.
pod() { k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1, labels: {app: web}}, spec: {$2}}"; }
slices() { get endpointslices -o 'jsonpath={range .items[*]}{.endpoints[*].targetRef.name}:{range .ports[*]}{.name}={.port}/{.appProtocol}{end}{"\n"}{end}' | sort | xargs; }
subsets() { get endpoints/web -o 'jsonpath={range .subsets[*]}{.addresses[*].targetRef.name}:{.ports[*].port}{"\n"}{end}' 2>/dev/null | sort | xargs; }
k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: web, labels: {team: blue}},
  spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: main, appProtocol: h2c}]}}"
becomes "slices, with no Pods" : slices
show "the placeholder" get endpointslices -o 'jsonpath={.items[0].addressType} {.items[0].metadata.generateName} {.items[0].metadata.labels}'
pod old "containers: [{name: web, image: 'web:1', ports: [{name: main, containerPort: 8080}]}]"
pod new "containers: [{name: web, image: 'web:1'}], initContainers: [{name: proxy, image: 'proxy:1', restartPolicy: Always, ports: [{name: main, containerPort: 9090}]}]"
pod udp "containers: [{name: web, image: 'web:1', ports: [{name: main, containerPort: 53, protocol: UDP}]}]"
becomes "slices" "new:http=9090/h2c old:http=8080/h2c udp:" slices
becomes "subsets" "new:9090 old:8080" subsets
show "Endpoints' labels" eval "get endpoints/web -o 'jsonpath={.metadata.labels}' 2>/dev/null"
k label svc/web team=green --overwrite
becomes "slices' labels follow" "green green green" get endpointslices -o 'jsonpath={.items[*].metadata.labels.team}'
k patch svc/web -p '{"spec":{"selector":{"app":"none"}}}'
becomes "slices, selecting nothing" : slices
becomes "subsets" "" subsets
k patch svc/web --type=merge -p '{"spec":{"selector":{"app":"web"},"ports":[{"name":"a","port":1},{"name":"b","port":2},{"name":"c","port":3},{"name":"d","port":4},{"name":"e","port":5}]}}'
becomes "endpoints of five ports" 3 eval "get endpointslices -o 'jsonpath={.items[*].endpoints[*].targetRef.name}' | wc -w"
becomes "slices" 1 count endpointslices
becomes "subsets" 5 eval "get endpoints/web -o 'jsonpath={.subsets[*].ports[*].name}' 2>/dev/null | wc -w"
show "the slice's order of ports" get endpointslices -o 'jsonpath={.items[0].ports[*].name}'
show "the Endpoints' order" eval "get endpoints/web -o 'jsonpath={.subsets[0].ports[*].name}' 2>/dev/null"
