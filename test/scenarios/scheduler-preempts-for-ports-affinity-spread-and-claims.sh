# Preemption frees whatever a Pod of lower priority holds on the node, but never a Pod that the preemptor needs.
# shellcheck source=test/scheduler-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scheduler-lib.sh"
term() { echo "affinity: {$1: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: $3, labelSelector: {matchLabels: {app: $2}}}]}}"; }
contest() {
  try "$1-low" "$2" >/dev/null
  pod "$1-high" "priorityClassName: $NS-10, ${3:-$2}"
  becomes "$1" a node_of "$1-high"
  show "  its rival" state "pod/$1-low"
}
host=kubernetes.io/hostname
priority 10
node a "zone: east"
try bystander
contest port "containers: [{name: app, image: 'app:1', ports: [{containerPort: 80, hostPort: 80}]}]"
contest shy "" "$(term podAntiAffinity shy $host)"
try shunned-low "$(term podAntiAffinity shunned $host)"
pod shunned-high "priorityClassName: $NS-10"
becomes "the Pod that shuns it" gone state pod/shunned-low
stays "shunned, whose retry waits for a sweep" verdict shunned-high
k delete pod/shunned-high
contest spread "" "topologySpreadConstraints: [{maxSkew: 1, minDomains: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule,
  labelSelector: {matchLabels: {app: spread}}}]"
k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS, $ours},
  spec: {storageClassName: $NS, capacity: {storage: 1Gi}, accessModes: [ReadWriteOncePod], hostPath: {path: /srv/$NS}}}"
k create -f - <<<"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: $NS, accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}}"
becomes "PVC" Bound get pvc/data -o 'jsonpath={.status.phase}'
contest claim "$(mounts data)"
show "bystander" state pod/bystander
try cache "$(needs 'cpu: 3')"
try follower "priorityClassName: $NS-10, $(needs 'cpu: 3'), $(term podAffinity cache $host)"
node b "zone: east"
ON=b try apart "priorityClassName: $NS-10, $(term podAntiAffinity cache zone)"
