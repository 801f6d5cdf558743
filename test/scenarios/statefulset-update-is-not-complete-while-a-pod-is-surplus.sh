# An updated Pod that is scaled away does not complete a partitioned update.
same_revisions() {
  [[ $(get sts/db -o 'jsonpath={.status.currentRevision}') == "$(get sts/db -o 'jsonpath={.status.updateRevision}')" ]] && echo yes || echo no
}
k create -f - <<<"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}},
  selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}"
becomes "ready" 2 get sts/db -o 'jsonpath={.status.readyReplicas}'
k set image sts/db app=app:2
becomes "generation, current, updated, ready" "2 1 1 2" get sts/db -o \
  'jsonpath={.status.observedGeneration} {.status.currentReplicas} {.status.updatedReplicas} {.status.readyReplicas}'
k scale sts/db --replicas 1
becomes "replicas" 1 get sts/db -o 'jsonpath={.status.replicas}'
stays "update complete" same_revisions
