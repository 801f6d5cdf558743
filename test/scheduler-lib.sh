# shellcheck shell=bash
# For the scheduler's scenarios. They make nodes of their own, $NS-NAME, and every Pod made here keeps to those.
# Cluster-scoped objects carry the label in $ours, and are deleted at the end.

ours="labels: {pool: $NS}"
trap 'k delete namespace "$NS" --wait=false; k delete pods --all --force
  k delete nodes,csinodes,csidrivers,volumeattachments,pv,sc,priorityclasses -l "pool=$NS" --wait=false' EXIT

# node NAME [LABELS] [CAPACITY] [STATUS]: a ready Node. The arguments are YAML flow fields.
node() {
  k create -f - <<<"{apiVersion: v1, kind: Node, metadata: {name: $NS-$1, labels: {pool: $NS, kubernetes.io/hostname: $NS-$1, name: $1, ${2:-}}},
    status: {capacity: {${3:-cpu: 4, memory: 8Gi, pods: 20}}, conditions: [{type: Ready, status: 'True'}], ${4:-}}}"
  k patch "node/$NS-$1" --type=merge -p '{"spec":{"taints":null}}'
}

# pod NAME [SPEC] [METADATA]: a Pod labelled app=NAME up to its first dash. ON=NODE keeps it to one node.
pod() {
  local spec=${2:-}
  [[ $spec == *"containers: ["* ]] || spec="containers: [{name: app, image: 'app:1'}], $spec"
  [[ ${3:-} == *labels:* ]] || set -- "$1" "" "labels: {app: ${1%%-*}}, ${3:-}"
  k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1, $3}, spec: {nodeSelector: {pool: $NS${ON:+, name: $ON}}, $spec}}"
}

# needs REQUESTS: the containers of a Pod that requests that much.
needs() { echo "containers: [{name: app, image: 'app:1', resources: {requests: {$1}}}]"; }

# priority VALUE [FIELDS]: the PriorityClass $NS-VALUE.
priority() { k create -f - <<<"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: $NS-$1, $ours}, value: $1, ${2:-}}"; }

# node_of POD: its node's name, without the prefix.
node_of() { get "pod/$1" -o 'jsonpath={.spec.nodeName}' | sed "s/^$NS-//"; }

# verdict POD: the status and reason of its PodScheduled condition.
verdict() { get "pod/$1" -o 'jsonpath={range .status.conditions[?(@.type=="PodScheduled")]}{.status}{.reason}{end}'; }

# why POD: the message of that condition.
why() { get "pod/$1" -o 'jsonpath={.status.conditions[?(@.type=="PodScheduled")].message}'; }

# outcome POD: waits for the scheduler's first verdict, and shows the Pod's node or why it has none.
outcome() {
  local seen deadline=$((SECONDS + ${WAIT_SECONDS:-60}))
  until seen=$(verdict "$1") && [[ -n $seen ]] || ((SECONDS >= deadline)); do sleep 0.1; done
  if [[ $seen == True ]]; then show "$1" node_of "$1"; else show "$1" why "$1"; fi
}

# try NAME [SPEC] [METADATA]: pod, then outcome.
try() { pod "$@" && outcome "$1"; }

# volume NAME SPEC [LABELS]: the PV $NS-NAME of the class $NS, and the PVC NAME, bound to each other.
volume() {
  k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-$1, labels: {pool: $NS, ${3:-}}},
    spec: {storageClassName: $NS, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], $2}}"
  claim "$1" 1Gi "volumeName: $NS-$1"
  becomes "" Bound get "pvc/$1" -o 'jsonpath={.status.phase}' >/dev/null
}

# claim NAME [SIZE] [SPEC]: a PVC of the class $NS.
claim() {
  k create -f - <<<"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $1},
    spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: ${2:-1Gi}}}, ${3:-}}}"
}

# mounts CLAIM...: the volumes of a Pod that uses those PVCs.
mounts() {
  local name volumes=
  for name in "$@"; do volumes+="{name: $name, persistentVolumeClaim: {claimName: $name}}, "; done
  echo "volumes: [$volumes]"
}
