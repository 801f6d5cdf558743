# Scaling down takes an unscheduled Pod, then one that is not ready, then by deletion cost. Among a
# Deployment's equal Pods, it takes one from the node that has most.
pod() {
  k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1, labels: {app: web}, annotations: {$2}},
    spec: {containers: [{name: web, image: \"web:1\"}]${3:+, $3}}}"
}
names() { get pods -o 'jsonpath={.items[*].metadata.name}'; }
cost=controller.kubernetes.io/pod-deletion-cost
pod alone "" "nodeName: node-1"
pod crowded "" "nodeName: node-2"
pod dear "$cost: '10'" "nodeName: node-2"
pod cheap "$cost: '-10'" "nodeName: node-3"
pod unready "$cost: '100', kinship.dev/ready: 'false'" "nodeName: node-3"
pod unscheduled "$cost: '1000'" "nodeSelector: {disk: none}"
k create -f - <<EOT
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web, labels: {app: web}}
spec:
  replicas: 6
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}
EOT
becomes "ready" 4 get rs/web -o 'jsonpath={.status.readyReplicas}'
k create deployment web --image=web:1 --replicas=6 --dry-run=client -o yaml 2>&1 | sed 's/^  strategy: {}/  paused: true/' | k create -f -
becomes "adopted by" Deployment get rs/web -o 'jsonpath={.metadata.ownerReferences[*].kind}'
left=(x dear "alone dear" "alone crowded dear" "alone cheap crowded dear" "alone cheap crowded dear unready")
for replicas in 5 4 3 2 1; do
  k scale deploy/web --replicas=$replicas
  becomes "$replicas left" "${left[replicas]}" names
done
