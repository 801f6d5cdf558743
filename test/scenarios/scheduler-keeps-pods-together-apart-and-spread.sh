# Pod affinity, anti-affinity in both directions, and topology spread decide where a Pod may go.
pod() { k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1, labels: {app: ${1%-*}}}, spec: {$2 containers: [{name: app, image: 'app:1'}]}}"; }
term() { echo "affinity: {$1: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: $3, labelSelector: {matchLabels: {app: $2}}}]}},"; }
spread() { echo "topologySpreadConstraints: [{maxSkew: 1, topologyKey: $2, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: $1}}, $3}],"; }
reason() { get "pod/$1" -o 'jsonpath={.status.conditions[?(@.type=="PodScheduled")].reason}'; }
why() { get "pod/$1" -o 'jsonpath={.status.conditions[?(@.type=="PodScheduled")].message}'; }
refused() { becomes "$1" Unschedulable reason "$1" && show "  because" why "$1"; }
nodes() { get pods -l "app=$1" -o 'jsonpath={range .items[*]}{.spec.nodeName}{"\n"}{end}' | sort | xargs; }
host=kubernetes.io/hostname zone=example.com/zone
k label node node-1 $zone=a
k label node node-2 $zone=b
for i in 1 2 3; do pod "db-$i" "$(term podAntiAffinity db $host)"; done
becomes "Pods that shun each other" "node-1 node-2 node-3" nodes db
pod db-4 "$(term podAntiAffinity db $host)"
refused db-4
pod db-5
refused db-5
k delete pod/db-5 pod/db-1
becomes "after one leaves" "node-1 node-2 node-3" nodes db
pod web-1 "$(term podAffinity cache $zone)"
refused web-1
pod cache-1 "nodeSelector: {$zone: b},"
becomes "web, once there is a cache" node-2 nodes web
pod herd-1 "$(term podAffinity herd $host) nodeSelector: {$zone: a},"
becomes "the first of Pods that seek each other" node-1 nodes herd
pod herd-2 "$(term podAffinity herd $host)"
becomes "and the second" "node-1 node-1" nodes herd
for i in 1 2 3 4; do pod "even-$i" "$(spread even $zone)"; done
becomes "spread over two zones" "node-1 node-1 node-2 node-2" nodes even
for i in 1 2; do pod "wide-$i" "$(spread wide $zone 'minDomains: 3')"; done
becomes "spread that wants three zones" "node-1 node-2" nodes wide
pod wide-3 "$(spread wide $zone 'minDomains: 3')"
refused wide-3
k label node node-3 $zone=c
becomes "given a third zone" "node-1 node-2 node-3" nodes wide
pod fond-1 "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchExpressions: [{key: $zone, operator: In, values: [a]}]}}]}},"
becomes "a preference" node-1 nodes fond
k label nodes --all $zone-
