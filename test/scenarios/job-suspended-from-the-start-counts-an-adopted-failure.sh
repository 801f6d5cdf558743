# A Job that has never started counts the failed Pod that it adopts, but cannot be marked Failed.
spec="spec: {restartPolicy: Never, containers: [{name: task, image: 'task:1'}]}"
k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: stray, labels: {task: work}, annotations: {kinship.dev/exit-code: '1'}}, $spec}"
becomes "the Pod" Failed get pod/stray -o 'jsonpath={.status.phase}'
k create -f - <<<"{apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: {suspend: true, backoffLimit: 0,
  manualSelector: true, selector: {matchLabels: {task: work}}, template: {metadata: {labels: {task: work}}, $spec}}}"
becomes "failed" 1 get job/work -o 'jsonpath={.status.failed}'
stays "conditions" true_conditions job/work
