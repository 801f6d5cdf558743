# Ordinals run from ordinals.start, and a partition counts from there. A Pod gets back its name label,
# and a failed one is replaced. Events tell of each Pod.
k create -f - <<EOF
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  ordinals: {start: 5}
  updateStrategy: {rollingUpdate: {partition: 1}}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "db:1"}]}}
EOF
pods() { get pods -o 'jsonpath={range .items[*]}{.metadata.name}={.spec.containers[0].image}/{.status.phase} {end}' | xargs; }
name_label() { get pod/db-5 -o 'jsonpath={.metadata.labels.statefulset\.kubernetes\.io/pod-name}'; }
replaced() { [[ $(uid pod/db-5) != "$first" ]] && pods; }
events() { get events --field-selector involvedObject.kind=StatefulSet -o 'jsonpath={range .items[*]}{.source.component} {.type} {.reason}: {.message}{"\n"}{end}' | grep -v FailedUpdate | LC_ALL=C sort -u; }
becomes "Pods" "db-5=db:1/Running db-6=db:1/Running" pods
show "identity" get pod/db-6 -o 'jsonpath={.metadata.generateName} {.spec.hostname} [{.spec.subdomain}] {.metadata.labels.apps\.kubernetes\.io/pod-index}'
k label pod/db-5 statefulset.kubernetes.io/pod-name-
becomes "name label, once removed" db-5 name_label
k set image sts/db db=db:2
becomes "Pods, updated" "db-5=db:1/Running db-6=db:2/Running" pods
first=$(uid pod/db-5)
k patch pod/db-5 --subresource=status -p '{"status":{"phase":"Failed"}}'
becomes "Pods, after one fails" "db-5=db:1/Running db-6=db:2/Running" replaced
k patch sts/db -p '{"spec":{"ordinals":{"start":6}}}'
becomes "Pods, from 6" "db-6=db:2/Running db-7=db:2/Running" pods
stays "Events" events
