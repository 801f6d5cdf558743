# A Pod failure policy ignores a failure, counts it, or fails the index or the whole Job. Limits for
# each index let the others go on. Restarts in place count against the back-off limit too.
status() { get "job/$1" -o 'jsonpath=active={.status.active} failed={.status.failed} completed={.status.completedIndexes} lost={.status.failedIndexes}'; }
verdict() { get "job/$1" -o 'jsonpath={.status.conditions[?(@.type=="Failed")].message}' | sed -E "s|/$1-[a-z0-9]+|/POD|"; }
idle_job picky "backoffLimit: 1, podFailurePolicy: {rules: [
  {action: Ignore, onPodConditions: [{type: DisruptionTarget}]},
  {action: Count, onExitCodes: {operator: In, values: [2]}},
  {action: FailJob, onExitCodes: {containerName: task, operator: NotIn, values: [1]}}]}"
end_pod "$(pending_pod idle=picky)" 9 "conditions: [{type: DisruptionTarget, status: 'True'}]"
end_pod "$(pending_pod idle=picky)" 2
becomes "one ignored, one counted" "active=1 failed=1 completed= lost=" status picky
end_pod "$(pending_pod idle=picky)" 42
becomes "a fatal code" "FailureTarget/PodFailurePolicy Failed/PodFailurePolicy" true_conditions job/picky
show "why" verdict picky

index=batch.kubernetes.io/job-completion-index
idle_job shards "completionMode: Indexed, completions: 3, parallelism: 3, backoffLimitPerIndex: 1, podFailurePolicy: {rules: [
  {action: Ignore, onExitCodes: {operator: In, values: [5]}}, {action: FailIndex, onExitCodes: {operator: In, values: [6]}}]}"
end_pod "$(pending_pod $index=0)" 6
for code in 5 1; do end_pod "$(pending_pod $index=1)" $code; done
show "the third Pod of an index" get "$(pending_pod $index=1)" -o 'jsonpath={.metadata.annotations}'
end_pod "$(pending_pod $index=1)" 1
becomes "two indexes lost" "active=1 failed=3 completed= lost=0,1" status shards
end_pod "$(pending_pod $index=2)" 0
becomes "all indexes ended" "FailureTarget/FailedIndexes Failed/FailedIndexes" true_conditions job/shards
show "why" verdict shards

idle_job brittle "completionMode: Indexed, completions: 3, parallelism: 3, backoffLimitPerIndex: 0, maxFailedIndexes: 0"
end_pod "$(pending_pod idle=brittle,$index=1)" 1
becomes "too many lost" "FailureTarget/MaxFailedIndexesExceeded Failed/MaxFailedIndexesExceeded" true_conditions job/brittle
show "why" verdict brittle
show "its status" status brittle

idle_job restless "backoffLimit: 2" OnFailure
k patch "$(pending_pod idle=restless)" --subresource=status \
  -p "status: {containerStatuses: [{name: task, image: 'task:1', imageID: '', ready: false, restartCount: 2}]}"
becomes "restarted twice" "FailureTarget/BackoffLimitExceeded Failed/BackoffLimitExceeded" true_conditions job/restless
show "its status" status restless
