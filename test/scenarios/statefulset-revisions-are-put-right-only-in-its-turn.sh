# A StatefulSet does not watch its revisions, never releases one, and keeps them while it is terminating.
# Once they are orphaned, it stops counting its Pods.
set_of() {
  k create -f - <<<"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: $1, finalizers: [example.com/hold]}, spec: {replicas: $2,
    selector: {matchLabels: {app: $1}}, template: {metadata: {labels: {app: $1}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}"
  becomes "$1 observed" 1 get "sts/$1" -o 'jsonpath={.status.observedGeneration}'
}
controller() { get "$1" -o 'jsonpath=[{.metadata.ownerReferences[*].name}]'; }
turn() { k annotate --overwrite sts/db "example.com/turn=$1"; }

set_of db 0
revision=$(get controllerrevisions -o name)
sleep 1 # The set's own write of its status gives it one more turn.
k patch "$revision" --type=merge -p 'metadata: {ownerReferences: null}'
stays "disowned" controller "$revision"
turn 1
becomes "after a turn" "[db]" controller "$revision"

k label "$revision" app-
turn 2
stays "relabelled, after a turn" controller "$revision"

k delete "$revision"
stays "revisions after deleting the only one" count controllerrevisions
k delete sts/db --wait=false
becomes "revisions of the terminating set" 1 count controllerrevisions
release sts/db

set_of cache 1
becomes "ready" 1 get sts/cache -o 'jsonpath={.status.readyReplicas}'
k delete sts/cache --wait=false
k patch "$(get controllerrevisions -l app=cache -o name)" --type=merge -p 'metadata: {ownerReferences: null}'
sleep 1
k delete pod/cache-0
stays "replicas, with the revision orphaned and the Pod gone" get sts/cache -o 'jsonpath={.status.replicas}'
release sts/cache
