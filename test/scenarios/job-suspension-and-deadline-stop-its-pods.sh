# Suspending a Job deletes its Pods without counting them as failures, and so does lowering its
# parallelism. A deadline deletes them and does count them. A work queue ends with its last worker.
status() { get "job/$1" -o 'jsonpath=active={.status.active} ready={.status.ready} terminating={.status.terminating} succeeded={.status.succeeded} failed={.status.failed}'; }
idle_job batch "suspend: true, completions: 9, parallelism: 3"
becomes "created suspended" Suspended/JobSuspended true_conditions job/batch
show "start time" get job/batch -o 'jsonpath=[{.status.startTime}]'
k patch job/batch -p '{"spec":{"suspend":false}}'
becomes "resumed" "active=3 ready=0 terminating=0 succeeded= failed=" status batch
show "condition" get job/batch -o 'jsonpath={range .status.conditions[*]}{.type}={.status} {.reason} {.message}{end}'
k patch job/batch -p '{"spec":{"parallelism":2}}'
becomes "narrowed" "active=2 ready=0 terminating=0 succeeded= failed=" status batch
k patch job/batch -p '{"spec":{"suspend":true}}'
becomes "suspended" "active= ready=0 terminating=0 succeeded= failed=" status batch
becomes "its Pods" 0 count pods
k patch job/batch -p '{"spec":{"suspend":false}}'
becomes "resumed again" "active=2 ready=0 terminating=0 succeeded= failed=" status batch
k patch job/batch -p '{"spec":{"activeDeadlineSeconds":1}}'
becomes "past its deadline" "FailureTarget/DeadlineExceeded Failed/DeadlineExceeded" true_conditions job/batch
show "its status" status batch
becomes "its Pods" 0 count pods

idle_job queue "parallelism: 2"
end_pod "$(pending_pod idle=queue)" 0
becomes "one worker done" "active=1 ready=0 terminating=0 succeeded=1 failed=" status queue
end_pod "$(pending_pod idle=queue)" 1
becomes "the last one failed" "SuccessCriteriaMet/CompletionsReached Complete/CompletionsReached" true_conditions job/queue
stays "its status" status queue
said batch
said queue
