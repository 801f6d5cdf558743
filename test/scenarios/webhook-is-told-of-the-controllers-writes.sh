# Webhooks see the controllers' writes, and may change or refuse them.
# shellcheck source=test/admission-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../admission-lib.sh"
serve_webhook
answer inject '{"patch": [{"op": "add", "path": "/spec/containers/-", "value": {"name": "sidecar", "image": "proxy"}},
  {"op": "add", "path": "/metadata/managedFields", "value": [{"manager": "broken"}]}]}'
answer gate '{"allowed": false, "status": {"message": "not yet"}}'
configure Mutating "$(hook inject "$(rule CREATE pods)")"
configure Validating "$(hook gate "$(rule CREATE pods)")" \
  "$(hook record "$(rule "CREATE, DELETE" "pods, pods/binding, replicasets, secrets"), $(rule UPDATE "secrets, deployments/status, replicasets/status")")"
writes() { heard record operation resource.resource subResource options.kind options.propagationPolicy | LC_ALL=C sort -u; }

k create deployment web --image=web:1
refusal() { get replicasets -o 'jsonpath={.items[*].status.conditions[*].message}'; }
becomes "refused" 'admission webhook "gate.example.com" denied the request: not yet' refusal
answer gate '{}'
k rollout status deployment/web --timeout=90s
show "let through" get pods -o 'jsonpath={range .items[*].spec.containers[*]}{.name} {.imagePullPolicy} {.volumeMounts[*].mountPath}; {end}'
show "its first manager" get pods --show-managed-fields -o 'jsonpath={.items[*].metadata.managedFields[0].manager}'
show "a rollout" writes

k delete deployment/web
becomes "Pods" 0 count pods
writes | grep "DELETE.*Background"

configmap parent
k create -f - <<<"{apiVersion: v1, kind: Secret, metadata: {name: child, ownerReferences: [$(owner cm/parent)]}}"
writes >/dev/null
k delete cm/parent --cascade=orphan
writes | grep secrets
k delete "namespace/$NS"
writes | grep secrets
