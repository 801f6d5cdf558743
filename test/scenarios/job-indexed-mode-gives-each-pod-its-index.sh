# An indexed Job runs one Pod for each index, the lowest first, and tells each Pod which it has. It can
# be resized, and a success policy can end it early.
idle_job shards "completionMode: Indexed, completions: 5, parallelism: 5"
index=batch.kubernetes.io/job-completion-index
status() { get "job/$1" -o 'jsonpath=active={.status.active} succeeded={.status.succeeded} failed={.status.failed} indexes={.status.completedIndexes}'; }
becomes "started" "active=5 succeeded= failed= indexes=" status shards
show "Pod 3" get pods -l $index=3 -o 'jsonpath={range .items[*]}{.metadata.generateName} {.spec.hostname} {.metadata.annotations} {.metadata.finalizers} {.spec.containers[0].env}{end}'
for i in 0 1 3; do end_pod "$(pending_pod $index=$i)" 0; done
becomes "three done" "active=2 succeeded=3 failed= indexes=0,1,3" status shards
end_pod "$(pending_pod $index=2)" 1
becomes "a failed index is tried again" "active=2 succeeded=3 failed=1 indexes=0,1,3" status shards
k patch job/shards -p '{"spec":{"completions":3,"parallelism":3}}'
becomes "resized to 3" "active=1 succeeded=2 failed=1 indexes=0,1" status shards
end_pod "$(pending_pod $index=2)" 0
becomes "ended" "SuccessCriteriaMet/CompletionsReached Complete/CompletionsReached" true_conditions job/shards
show "its status" status shards

idle_job quorum "completionMode: Indexed, completions: 6, parallelism: 4,
  successPolicy: {rules: [{succeededCount: 5}, {succeededIndexes: '1-3', succeededCount: 2}]}"
for i in 0 1; do end_pod "$(pending_pod idle=quorum,$index=$i)" 0; done
becomes "short of the policy" "active=4 succeeded=2 failed= indexes=0,1" status quorum
end_pod "$(pending_pod idle=quorum,$index=3)" 0
becomes "policy met" "SuccessCriteriaMet/SuccessPolicy Complete/SuccessPolicy" true_conditions job/quorum
show "its message" get job/quorum -o 'jsonpath={.status.conditions[1].message}'
show "its status" status quorum
becomes "Pods left" 3 count pods -l idle=quorum
