# A Job's Pods get their index, stay with their logs when they end, and fail the Job by its backoff limit or its failure policy.
source "${BASH_SOURCE%/*}/../lib.sh"
job() { k create -f - <<<"{apiVersion: batch/v1, kind: Job, metadata: {name: $1}, spec: {$4, template: {spec: {restartPolicy: $2, terminationGracePeriodSeconds: 2, containers: [$(box app "$3")]}}}}"; }
verdict() { get "job/$1" -o 'jsonpath={.status.conditions[-1:].type} {.status.conditions[-1:].reason} succeeded={.status.succeeded} failed={.status.failed}'; }
rows() { get pods -l "job-name=$1" --no-headers | awk '{print $3}' | xargs; }
job indexed Never 'echo $JOB_COMPLETION_INDEX on $(uname -n)' 'completionMode: Indexed, completions: 2, parallelism: 2'
job retried Never 'exit 3' 'backoffLimit: 1'
job fatal Never 'exit 42' 'podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [42]}}]}'
job in-place OnFailure 'exit 3' 'backoffLimit: 1'
sees "indexed" "Complete CompletionsReached succeeded=2 failed=" verdict indexed
show "its logs" eval "kubectl -n $NS logs -l job-name=indexed | sort | xargs"
sees "fatal" "Failed PodFailurePolicy succeeded= failed=1" verdict fatal
sees "retried" "Failed BackoffLimitExceeded succeeded= failed=2" verdict retried
show "its Pods" rows retried
sees "in-place" "Failed BackoffLimitExceeded succeeded= failed=1" verdict in-place
sees "its Pods" 0 count pods -l job-name=in-place
