# Autoscalers scale by resource, custom and external metrics, within their tolerance, windows and policies.
# Alone: it serves the cluster's metrics APIs.
# shellcheck source=test/aggregation-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../aggregation-lib.sh"
names=(cpu memory tolerated missing pods object external share stable slow partial)
for name in "${names[@]}"; do workload "$name" 2; done
k rollout status deployment
pods_of() { get pods -l "app=$1" -o 'jsonpath={.items[*].metadata.name}'; }
items() { echo "{\"kind\": \"$1\", \"metadata\": {}, \"items\": [${2%,}]}"; }
usage() {
  for pod in "${@:2}"; do
    echo -n "{\"metadata\": {\"name\": \"$pod\"}, \"timestamp\": \"2100-01-01T00:00:00Z\", \"window\": \"15s\","
    echo -n " \"containers\": [{\"name\": \"app\", \"usage\": {$1}}]},"
  done
}
value() { echo -n "{\"describedObject\": {\"name\": \"$2\"}, \"timestamp\": null, \"value\": \"$1\"},"; }
read -r first _ <<<"$(pods_of missing)"
# shellcheck disable=SC2046 # Each name is an argument.
items PodMetricsList "$(usage '"cpu": "90m"' $(pods_of cpu); usage '"memory": "200M"' $(pods_of memory)
  usage '"cpu": "54m"' $(pods_of tolerated); usage '"cpu": "1m"' "$first")" >pods.json
items MetricValueList "$(for pod in $(pods_of pods); do value 15 "$pod"; done)" >hits.json
items MetricValueList "$(value 100 web)" >visits.json
items ExternalMetricValueList "$(value 30; value 20)" >queue.json
serve_extension
extend metrics.k8s.io v1beta1
extend custom.metrics.k8s.io v1beta2
extend external.metrics.k8s.io v1beta1

cpu='{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}'
queue() { echo "{type: External, external: {metric: {name: $1, selector: {matchLabels: {a: b}}}, target: {$2}}}"; }
each() { echo "type: AverageValue, averageValue: $1"; }
measure() { autoscale "$1" "" "maxReplicas: $2, metrics: [$3]${4:+, behavior: {$4\}}"; }
at_once='scaleDown: {stabilizationWindowSeconds: 0}'
measure cpu 9 "$cpu"
measure memory 3 "{type: ContainerResource, containerResource: {name: memory, container: app,
  target: {type: Utilization, averageUtilization: 50}}}"
measure tolerated 9 "$cpu"
measure missing 9 "$cpu" "$at_once"
measure pods 9 "{type: Pods, pods: {metric: {name: hits}, target: {$(each 10)}}}"
measure object 9 "{type: Object, object: {describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: web},
  metric: {name: visits, selector: {matchLabels: {a: b}}}, target: {$(each 25)}}}"
measure external 9 "$(queue queue "type: Value, value: 100")" "$at_once"
measure share 9 "$(queue queue "$(each 10)")"
measure stable 9 "$(queue queue "$(each 50)")"
measure slow 9 "$(queue queue "$(each 10)")" "scaleUp: {selectPolicy: Min, policies: [{type: Pods, value: 1, periodSeconds: 900},
  {type: Percent, value: 100, periodSeconds: 900}]}"
measure partial 9 "$(queue absent "$(each 1)"), $(queue queue "$(each 50)")" "$at_once"

sizes() { get deployment "${names[@]}" -o 'jsonpath={.items[*].spec.replicas}'; }
able() { get hpa "${names[@]}" -o 'jsonpath={.items[*].status.conditions[0].reason}' | grep -c SucceededRescale; }
WAIT_SECONDS=120 becomes "${names[*]}" "4 3 2 2 3 4 1 5 2 3 2" sizes
becomes "still scaling" 0 able
for name in "${names[@]}"; do show "$name" verdict "$name"; done
asked() { grep -v -e app=memory -e app=tolerated -e app=missing asked | LC_ALL=C sort -u; }
show "asked" asked
k delete hpa --all
k delete service -n default "$NS"
