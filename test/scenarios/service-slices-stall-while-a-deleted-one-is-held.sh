# While a finalizer holds an EndpointSlice that someone else deleted, its Service gets no other. A new Service of that name does.
service() { k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}"; }
slices() { count endpointslices -l kubernetes.io/service-name=web; }
hold() {
  held=$(get endpointslices -l kubernetes.io/service-name=web -o name)
  k patch "$held" --type=merge -p 'metadata: {finalizers: [example.com/hold]}'
}
others() { get endpointslices -l kubernetes.io/service-name=web -o name | grep -cvxF "$held" || true; }
service
becomes "slices" 1 slices
hold
k delete "$held" --wait=false
stays "others, while it is held" others
release "$held"
becomes "others, once it is released" 1 others

hold
k delete "$held" --wait=false
k delete service/web
stays "others, with no Service" others
service
becomes "others, for a new Service" 1 others
release "$held"
