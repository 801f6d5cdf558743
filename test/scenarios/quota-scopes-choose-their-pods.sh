# Each scope takes in some Pods only, and a quota with several takes those that are in all of them.
pod() { submit Pod "$1" "schedulerName: none, containers: [$(container app "${3:-}")]${2:+, $2}"; }
all() { get quota -o 'jsonpath={range .items[*]}{.metadata.name}={.status.used.pods} {end}' | xargs; }
by_class() { quota "$1" "hard: {pods: 9}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: $2}]}"; }
term() { echo "{topologyKey: zone, labelSelector: {}${1:+, $1}}"; }
k create priorityclass "$NS-high" --value 10
k create priorityclass "$NS-low" --value 1
pod plain >&2
pod sized "" 'requests: {cpu: 1}' >&2
pod timed "activeDeadlineSeconds: 1000, priorityClassName: $NS-high" >&2
pod low "priorityClassName: $NS-low, affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [$(term)]}}" >&2
pod far "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [$(term 'namespaces: [other]')]}}" >&2
pod apart "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: $(term 'namespaceSelector: {}')}]}}" >&2
quota terminating 'hard: {pods: 2}, scopes: [Terminating]'
quota lasting 'hard: {pods: 9}, scopes: [NotTerminating]'
quota best-effort 'hard: {pods: 9}, scopes: [BestEffort]'
quota sized 'hard: {pods: 9, cpu: 9}, scopes: [NotBestEffort]'
quota crossing 'hard: {pods: 2}, scopes: [CrossNamespacePodAffinity]'
quota both 'hard: {pods: 9, count/configmaps: 0}, scopes: [BestEffort], scopeSelector: {matchExpressions: [{scopeName: NotTerminating, operator: Exists}]}'
by_class in "In, values: [$NS-high]"
by_class not-in "NotIn, values: [$NS-high]"
by_class classed Exists
by_class classless DoesNotExist
show "counted" all
show "other kinds are out of scope" kubectl -n "$NS" create configmap free
show "and not counted" used both
show "crossing" pod further "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [$(term "namespaces: [$NS]")]}}"
show "must say, within the scope" pod vague "" 'requests: {memory: 1Mi}'
show "high" pod high "priorityClassName: $NS-high"
stays "charged" all
show "a first deadline" kubectl -n "$NS" patch pod plain -p 'spec: {activeDeadlineSeconds: 1000}'
show "a second" kubectl -n "$NS" patch pod sized -p 'spec: {activeDeadlineSeconds: 1000}'
show "a shorter one" kubectl -n "$NS" patch pod plain -p 'spec: {activeDeadlineSeconds: 900}'
stays "moved" all
k delete priorityclass "$NS-high" "$NS-low"
