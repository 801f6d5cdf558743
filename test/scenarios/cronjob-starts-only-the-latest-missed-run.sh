# A CronJob that is behind starts its latest run, in its time zone, unless it is suspended or past
# its starting deadline. Forbid waits for the running Job, and Replace deletes it.
# Each runs once a year. Back-dating its last run, and moving the hour, makes a run due.
cronjob() {
  k create -f - <<<"{apiVersion: batch/v1, kind: CronJob, metadata: {name: $1}, spec: {schedule: '0 1 1 1 *', $2,
    jobTemplate: {metadata: {labels: {of: $1}, annotations: {note: kept}}, spec: {template: {metadata: {labels: {of: $1}},
    spec: {restartPolicy: Never, nodeSelector: {example.com/absent: label}, containers: [{name: task, image: 'task:1'}]}}}}}}"
  k patch "cronjob/$1" --subresource=status --type=merge -p '{"status":{"lastScheduleTime":"2015-06-01T00:00:00Z"}}'
}
runs() { get jobs -l "of=$1" -o 'jsonpath={.items[*].metadata.annotations.batch\.kubernetes\.io/cronjob-scheduled-timestamp}' | sed -E 's/[0-9]{4}-//g'; }
active() { get "cronjob/$1" -o 'jsonpath=[{.status.active[*].kind}]'; }
# A new schedule alone starts nothing before its next time; any other change does.
reschedule() { k patch "cronjob/$1" -p '{"spec":{"schedule":"0 2 1 1 *"}}' && k annotate "cronjob/$1" moved=yes; }
cronjob paused "suspend: true"
cronjob late "startingDeadlineSeconds: 10"
cronjob forbid "timeZone: Asia/Tokyo, concurrencyPolicy: Forbid"
cronjob replace "timeZone: Etc/UTC, concurrencyPolicy: Replace"
cronjob allow "timeZone: America/Lima"
becomes "in Tokyo" 01-01T01:00:00+09:00 runs forbid
becomes "listed as active" "[Job]" active forbid
minute=$(($(date -d "$(get cronjob/forbid -o 'jsonpath={.status.lastScheduleTime}')" +%s) / 60))
show "the Job named for that minute" get job/forbid-$minute -o 'jsonpath={.metadata.labels.of} {.metadata.annotations.note} {.metadata.ownerReferences[0].kind}'
for name in replace allow; do becomes "$name, active" "[Job]" active $name; done
for name in forbid replace allow; do reschedule $name; done
becomes "Allow" "01-01T01:00:00-05:00 01-01T02:00:00-05:00" runs allow
becomes "Replace" 01-01T02:00:00Z runs replace
stays "Forbid" runs forbid
show "suspended" runs paused
show "past the deadline" runs late
end_pod "$(pending_pod of=forbid)" 0
becomes "Forbid, once the first has ended" "01-01T01:00:00+09:00 01-01T02:00:00+09:00" runs forbid
becomes "has a last success" 1 eval "get cronjob/forbid -o 'jsonpath={.status.lastSuccessfulTime}' | grep -c Z"
k delete jobs -l of=allow
becomes "active after its Jobs are deleted" "[]" active allow
stays "its runs" runs allow
# Kubernetes may see its own new Job before its own new status, and then warns of it.
for name in forbid replace allow late; do said $name | grep -v UnexpectedJob | sed -E 's/-[0-9]{8}/-MINUTE/' | uniq; done
