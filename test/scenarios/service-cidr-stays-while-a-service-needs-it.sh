# A ServiceCIDR adds addresses for Services. Once deleted it gives no more, and stays until its last Service has gone.
ready() { get "servicecidr/$NS" -o 'jsonpath={.status.conditions[0].status}'; }
details() { get "servicecidr/$NS" -o 'jsonpath={.metadata.finalizers} {range .status.conditions[*]}{.type}/{.reason}: {.message}{end}'; }
at() { submit Service "$1" "clusterIP: $2, ports: [{port: 80}]"; }

show "before the range" at a 10.98.0.5
k create -f - <<<"{apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: $NS}, spec: {cidrs: [10.98.0.0/28]}}"
becomes ready True ready
show details details
becomes "in the range" "service/a created" at a 10.98.0.5 >/dev/null
show "in the range" state service/a
show "its last address" at b 10.98.0.15

k delete "servicecidr/$NS" --wait=false
becomes "deleted, and ready" False ready
show details details
stays "a new Service" at c 10.98.0.6
k delete service/a
becomes "without its Service" gone state "servicecidr/$NS"
