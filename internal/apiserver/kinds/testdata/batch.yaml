- name: Job
  object: {apiVersion: batch/v1, kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - traits
  - table
  - select: status.successful=0 status.failed=0
  - try: {spec.parallelism: 2, spec.suspend: true, spec.backoffLimit: 1}
  - try: {spec.completions: 2, spec.managedBy: a.io/b, spec.template.spec.nodeSelector.a: b}
  - try: {spec.backoffLimit: -1}
  - try: {metadata.labels: null}
  - try: {spec.manualSelector: true, spec.podReplacementPolicy: Failed}
  - try: {spec.template.metadata.labels.a: b}
  - try: {spec.selector: null}
  - create: {spec.template.metadata.labels.a: b}
  - create: {metadata.labels.a: b, spec.template.metadata.labels.a: b}
  - create: {metadata.name: <a*64>}
  - create: {spec.parallelism: 2}
  - table
  - create: {spec.template.spec.restartPolicy: null}
  - create: {spec.template.spec.restartPolicy: x, spec: {parallelism: -1, completions: -1, activeDeadlineSeconds: -1, ttlSecondsAfterFinished: -1, completionMode: x, podReplacementPolicy: x, managedBy: a}}
  - create: {spec.selector.matchLabels.a: b, spec.template.metadata.labels: {a: b, job-name: other}}
  - create: {spec.manualSelector: true}
  - create: {spec.manualSelector: true, spec.selector.matchLabels.a: b, spec.template.metadata.labels.a: b}
  - create: {spec: {maxFailedIndexes: 1, successPolicy: {rules: []}}}
  - create: {spec: {completionMode: Indexed, parallelism: 100001}}
  - create: {metadata.name: <a*62>, spec: {completionMode: Indexed, completions: 2, backoffLimitPerIndex: 1, maxFailedIndexes: 3}}
  - create: {spec: {completionMode: Indexed, completions: 100001, parallelism: 10001, backoffLimitPerIndex: 1}}
  - create: {spec: {completionMode: Indexed, completions: 5, successPolicy: {rules: [{}, {succeededIndexes: "1,0"}, {succeededIndexes: "5"}, {succeededIndexes: 0-1, succeededCount: 6}]}}}
  - create: {spec.podFailurePolicy.rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
  - create: {spec.template.spec.restartPolicy: OnFailure, spec.podReplacementPolicy: TerminatingOrFailed, spec.podFailurePolicy.rules: [{}, {action: FailIndex, onExitCodes: {containerName: z, operator: In, values: [1, 0, 1]}}, {action: x, onExitCodes: {}, onPodConditions: [{status: x}]}]}
  - create: {spec.suspend: true}
  - try: {spec.template.spec: {nodeSelector: {a: b}, tolerations: [{operator: Exists}], schedulingGates: [{name: a}]}, spec.template.metadata.annotations.a: b}
  - try: {spec.template.spec.containers.0.image: b}
  - create: {spec: {completionMode: Indexed, completions: 5, backoffLimitPerIndex: 1}}
  - try: {spec.completions: 3}
  - try: {spec.completions: 3, spec.parallelism: 3}
  - try status: {status: {completedIndexes: 0-2, failedIndexes: "2,4"}}
  - try status: {status: {completedIndexes: "7", failedIndexes: x}}

- name: Job status
  object: {apiVersion: batch/v1, kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - try status: {status: {active: -1, ready: 1, completedIndexes: "0", failedIndexes: "0", uncountedTerminatedPods: {succeeded: [a, ""], failed: [a]}}}
  - try status: {status.conditions: [{type: Complete, status: "True"}]}
  - try status: {status: {conditions: [{type: Failed, status: "True"}], active: 1, terminating: 1, uncountedTerminatedPods: {failed: [a]}, completionTime: "2019-01-01T00:00:00Z"}}
  - try status: {status.conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: FailureTarget, status: "True"}]}
  - patch status: {status: {startTime: "2019-01-01T00:01:00Z", succeeded: 1, failed: 1}}
  - try status: {status: {startTime: "2019-01-01T00:00:00Z", succeeded: 0, failed: 0}}
  - try status: {status: {completionTime: "2019-01-01T00:00:00Z", conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}}
  - patch status: {status: {completionTime: "2019-01-01T00:02:30Z", conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}}
  - table
  - try status: {status: {completionTime: "2019-01-01T00:01:00Z"}}
  - try status: {status: {completionTime: null, conditions: null}}

- name: CronJob
  object: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "a:1"}]}}}}}}
  steps:
  - traits
  - table
  - try: {spec.timeZone: Europe/Paris, spec.schedule: "*/5 1-3 ? JAN mon"}
  - create: {metadata.name: <a*53>}
  - create: {spec: {schedule: "", concurrencyPolicy: x, startingDeadlineSeconds: -1, failedJobsHistoryLimit: -1, timeZone: ""}}
  - create: {spec: {schedule: "* * * * * *", timeZone: Local}}
  - create: {spec: {schedule: "60 * * * *", timeZone: Mars/Olympus}}
  - create: {spec: {schedule: "TZ=UTC * * * * *", timeZone: ../UTC}}
  - create: {spec.schedule: "@every 1m", metadata.name: a.b}
  - create: {spec.schedule: "0 0 31 2 7"}
  - create: {spec.schedule: "CRON_TZ=UTC * * * * *"}
  - create: {spec.jobTemplate.spec: {manualSelector: true, selector: {}, completionMode: Indexed, template: {spec: {restartPolicy: Always}}}}
  - create: {spec.jobTemplate.spec.podFailurePolicy.rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
