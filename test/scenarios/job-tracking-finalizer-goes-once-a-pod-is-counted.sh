# A Job's Pods, adopted ones too, hold its finalizer until they are counted, released or abandoned. A
# Job that is managed elsewhere is left alone, and so are Pods of other controllers.
tracking=batch.kubernetes.io/job-tracking
ties() { get "$1" -o 'jsonpath=owner={.metadata.ownerReferences[*].name} finalizers={.metadata.finalizers[*]}'; }
pod() {
  k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1, $2},
    spec: {restartPolicy: Never, nodeSelector: {example.com/absent: label}, containers: [{name: task, image: 'task:1'}]}}"
}
pod stray "labels: {idle: host}"
idle_job host "manualSelector: true, selector: {matchLabels: {idle: host}}"
becomes "adopted" "owner=host finalizers=$tracking" ties pod/stray
k label pod/stray idle-
becomes "released" "owner= finalizers=" ties pod/stray
k delete "$(pending_pod idle=host)"
becomes "a deleted Pod has failed" 1 get job/host -o 'jsonpath={.status.failed}'

idle_job parent "parallelism: 1"
child=$(pending_pod idle=parent)
k delete job/parent --cascade=orphan
becomes "orphaned" "owner= finalizers=" ties "$child"

idle_job foreign "managedBy: example.com/queue"
configmap boss
pod kept "finalizers: [$tracking], ownerReferences: [$(owner job/foreign 'controller: true')]"
pod other "finalizers: [$tracking], ownerReferences: [$(owner configmap/boss 'controller: true')]"
pod loose "finalizers: [$tracking]"
becomes "with no controller" "owner= finalizers=" ties pod/loose
stays "of a Job managed elsewhere" ties pod/kept
show "of another kind" ties pod/other
show "that Job's status" get job/foreign -o 'jsonpath={.status}'
k delete job/foreign
becomes "once that Job has gone" gone state pod/kept
release pod/other
