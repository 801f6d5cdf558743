# Of two Pods on a node, a surging DaemonSet keeps the one with its hash, though the other is older and has its template generation.
agent() {
  k create -f - <<<"{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: $1}, spec: {selector: {matchLabels: {app: $1}},
    updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}, template: {metadata: {labels: {app: $1}},
    spec: {nodeSelector: {kubernetes.io/hostname: node-1}, containers: [{name: app, image: '$1:1'}]}}}}"
  becomes "$1 ready" 1 get "ds/$1" -o 'jsonpath={.status.numberReady}'
}
agent older
sleep 1.1 # Creation times are in seconds.
agent newer
k label pods -l app=older --overwrite app=newer
becomes "images" newer:1 get pods -l app=newer -o 'jsonpath={.items[*].spec.containers[0].image}'
