# Scaling in the middle of a rollout is shared among the ReplicaSets by their sizes, and each records
# the Deployment's size.
k create -f - <<EOT
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 10
  strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}
EOT
sets() { get rs -o 'jsonpath={range .items[*]}{.spec.template.spec.containers[0].image}*{.status.replicas}{"\n"}{end}' | sort | xargs; }
sized() { get rs -o 'jsonpath={range .items[*].metadata.annotations}{.deployment\.kubernetes\.io/desired-replicas}/{.deployment\.kubernetes\.io/max-replicas}{"\n"}{end}' | xargs; }
k rollout status deploy/web --timeout=60s
k patch deploy/web -p '{"spec":{"template":{"metadata":{"annotations":{"kinship.dev/ready":"false"}},"spec":{"containers":[{"name":"web","image":"web:2"}]}}}}'
becomes "stalled" "web:1*8 web:2*5" sets
k rollout pause deploy/web
k scale deploy/web --replicas=15
becomes "scaled to 15" "web:1*11 web:2*7" sets
show "desired/max" sized
k scale deploy/web --replicas=4
becomes "scaled to 4" "web:1*4 web:2*3" sets
show "desired/max" sized
k rollout resume deploy/web
becomes "resumed" "web:1*2 web:2*4" sets
k scale deploy/web --replicas=0
becomes "scaled to 0" "web:1*0 web:2*0" sets
k scale deploy/web --replicas=2
becomes "scaled to 2" "web:1*0 web:2*2" sets
