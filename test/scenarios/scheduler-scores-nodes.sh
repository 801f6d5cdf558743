# Of the nodes that fit, a Pod gets the one with the highest weighted score.
# shellcheck source=test/scheduler-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scheduler-lib.sh"
once() { try "$@" && k delete "pod/$1" --force; }
prefers() { echo "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1,
  preference: {matchExpressions: [{key: name, operator: In, values: [$1]}]}}]}}"; }
weighted() { echo "affinity: {$1: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1,
  podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: $2}}}}]}}"; }
node a "" "cpu: 4, memory: 8Gi, pods: 20" "images: [{names: ['big:latest'], sizeBytes: 1000000000}]"
node b "" "cpu: 16, memory: 32Gi, pods: 20"
node c "" "cpu: 8, memory: 16Gi, pods: 20"
once least-allocated "$(needs 'cpu: 2, memory: 4Gi')"
once has-the-image "containers: [{name: app, image: big}]"
once preferred "$(prefers c), $(needs 'cpu: 2, memory: 4Gi')"
k taint node "$NS-b" example.com/old:PreferNoSchedule
once taint-outweighs-preference "$(prefers b), $(needs 'cpu: 2, memory: 4Gi')"
k taint node "$NS-b" example.com/old-
ON=a try host "$(weighted podAffinity guest)"
once guest "$(needs 'cpu: 1, memory: 2Gi')"
ON=b try hermit "$(weighted podAntiAffinity visitor)"
once visitor "$(needs 'cpu: 2, memory: 4Gi')"
ON=b try web-1
once web-2 "$(needs 'cpu: 2, memory: 4Gi')"
k create service clusterip web --tcp 80
once web-in-a-service "$(needs 'cpu: 2, memory: 4Gi')"
k delete pods --all --force
k delete node "$NS-a" "$NS-b"
node d "" "cpu: 8, memory: 16Gi, pods: 20"
ON=c try cpu-heavy "$(needs 'cpu: 4, memory: 1Gi')"
ON=d try memory-heavy "$(needs 'cpu: 500m, memory: 8Gi')"
once wants-cpu "$(needs 'cpu: 2, memory: 1Mi')"
once wants-memory "$(needs 'cpu: 1m, memory: 4Gi')"
