# A controller that adopts a Pod puts its reference, and a Job its finalizer, before those that the Pod has.
# A reference to the controller that is there already keeps its place.
idle="spec: {restartPolicy: Never, nodeSelector: {example.com/absent: label}, containers: [{name: app, image: 'app:1'}]}"
stray() { k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1, $2}, $idle}"; }
owners() { get "pod/$1" -o 'jsonpath={range .metadata.ownerReferences[*]}{.name}:{.controller} {end}' | xargs; }

configmap other
stray first "labels: {app: web}, ownerReferences: [$(owner cm/other)]"
k create -f - <<<"{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}"
becomes "a new reference" "web:true other:" owners first

k patch pod/first --type=merge -p "metadata: {ownerReferences: [$(owner cm/other), $(owner rs/web)]}"
becomes "a reference that was there" "other: web:true" owners first

stray worker "labels: {task: work}, finalizers: [example.com/hold]"
k create -f - <<<"{apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: {manualSelector: true, selector: {matchLabels: {task: work}},
  template: {metadata: {labels: {task: work}}, $idle}}}"
becomes "finalizers" '["batch.kubernetes.io/job-tracking","example.com/hold"]' get pod/worker -o 'jsonpath={.metadata.finalizers}'
release pod/worker
