# A headless Service needs no ports, lists the hostnames of its subdomain, and may publish Pods that are
# not ready. An ExternalName Service lists nothing.
pod() { k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1, labels: {app: db}, $2}, spec: {hostname: host-$1, subdomain: $3, containers: [{name: db, image: 'db:1'}]}}"; }
service() { k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: $1}, spec: {selector: {app: db}, $2}}"; }
slices() {
  get endpointslices -l kubernetes.io/service-name=db \
    -o 'jsonpath={range .items[*].endpoints[*]}{.targetRef.name}[{.hostname}]={.conditions.ready},{.conditions.serving},{.conditions.terminating}{"\n"}{end}' | sort | xargs
}
endpoints() { get endpoints/db -o "jsonpath={range .subsets[*].$1[*]}{.targetRef.name}[{.hostname}]{'\n'}{end}" 2>/dev/null | sort | xargs; }
service alias "type: ExternalName, externalName: db.example.com"
service db "clusterIP: None"
pod a "" db
pod b "annotations: {kinship.dev/ready: 'false'}" elsewhere
becomes "slices" "a[host-a]=true,true,false b[]=false,false,false" slices
becomes "Endpoints, ready" "a[host-a]" endpoints addresses
becomes "Endpoints, not ready" "b[]" endpoints notReadyAddresses
show "marked headless" eval "count endpointslices,endpoints -l service.kubernetes.io/headless 2>/dev/null"
k patch svc/db -p '{"spec":{"publishNotReadyAddresses":true}}'
becomes "slices, publishing all" "a[host-a]=true,true,false b[]=true,false,false" slices
becomes "Endpoints, ready" "a[host-a] b[]" endpoints addresses
k delete endpoints/db --wait=false
becomes "Endpoints, after a delete" "a[host-a] b[]" endpoints addresses
show "ExternalName's slices" count endpointslices -l kubernetes.io/service-name=alias
show "ExternalName's Endpoints" eval "state endpoints/alias 2>/dev/null"
