# What the EndpointSlice controller does about slices that are orphaned, or have others' finalizers and owners.
service() { k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: $1${2:+, $2}}, spec: {selector: {app: $1}, ports: [{port: 80}]${3:+, $3}}}"; }
slices() { get endpointslices -l "kubernetes.io/service-name=$1" -o "jsonpath={range .items[*]}[$2]{end}"; }
owners() { slices "$1" '{.metadata.ownerReferences[*].name}'; }
slice() { get endpointslices -l "kubernetes.io/service-name=$1" -o name; }
ready() { slices "$1" '{.endpoints[*].conditions.ready}'; }
pod() { k run "$1" --image app:1 --labels "app=$2"; }

service empty
becomes "placeholder" "[empty]" owners empty
k delete service/empty --cascade=orphan
service empty "" "clusterIP: None"
stays "an orphaned placeholder serves a namesake" owners empty

configmap other
pod web-1 web
service web
becomes "ready" "[true]" ready web
k patch "$(slice web)" --type=merge -p "metadata: {finalizers: [example.com/hold], ownerReferences: [$(owner service/web 'controller: true'), $(owner cm/other)]}"
pod web-2 web
becomes "ready" "[true true]" ready web
show "an update keeps" slices web '{.metadata.ownerReferences[*].name} {.metadata.finalizers[*]}'
k patch service/web -p 'spec: {selector: {app: none}}'
becomes "ready" "[]" ready web
show "reuse as a placeholder keeps" slices web '{.metadata.ownerReferences[*].name} {.metadata.finalizers[*]}'

pod held-1 held
service held "finalizers: [example.com/hold]"
becomes "ready" "[true]" ready held
sleep 1.5 # Kubernetes looks again a second after its own write.
k patch "$(slice held)" --type=merge -p 'metadata: {ownerReferences: null}'
stays "a disowned slice" owners held
k delete service/held --wait=false
becomes "slices of a terminating Service" 0 count endpointslices -l kubernetes.io/service-name=held
release service/held
