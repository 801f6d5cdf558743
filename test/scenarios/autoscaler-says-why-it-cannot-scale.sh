# An autoscaler with no target, no selector, another's Pods or no metrics API says so in its conditions and Events.
# shellcheck source=test/aggregation-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../aggregation-lib.sh"
for name in cpu memory container pods object average external share both; do workload "$name" 1; done
workload paused 0
k create -f - <<<"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com},
  spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true,
  subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}},
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}"
becomes "" 0 count "widgets.$NS.example.com" >/dev/null
k create -f - <<<"{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: widget}, spec: {size: 1}}"

object='describedObject: {apiVersion: v1, kind: Service, name: web}, metric: {name: hits}'
measure() { autoscale "$1" "" "maxReplicas: 3, metrics: [{$2}]"; }
autoscale cpu "" "maxReplicas: 3"
measure memory "type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1M}}"
measure container "type: ContainerResource, containerResource: {name: cpu, container: app,
  target: {type: Utilization, averageUtilization: 5}}"
measure pods "type: Pods, pods: {metric: {name: hits}, target: {type: AverageValue, averageValue: 1}}"
measure object "type: Object, object: {$object, target: {type: Value, value: 1}}"
measure average "type: Object, object: {$object, target: {type: AverageValue, averageValue: 1}}"
measure external "type: External, external: {metric: {name: queue}, target: {type: Value, value: 1}}"
measure share "type: External, external: {metric: {name: queue, selector: {matchLabels: {a: b}}},
  target: {type: AverageValue, averageValue: 1}}"
autoscale paused "" "maxReplicas: 3"
autoscale absent "" "maxReplicas: 3"
autoscale unknown "apiVersion: example.com/v1, kind: Gadget, name: x" "maxReplicas: 3"
autoscale unscalable "apiVersion: apps/v1, kind: DaemonSet, name: x" "maxReplicas: 3"
autoscale both "" "maxReplicas: 3"
autoscale rival "apiVersion: apps/v1, kind: Deployment, name: both" "maxReplicas: 3"
autoscale widget "apiVersion: $NS.example.com/v1, kind: Widget, name: widget" "minReplicas: 2, maxReplicas: 3"

active() { get hpa "$@" -o 'jsonpath={.items[*].status.conditions[?(@.type=="ScalingActive")].reason}'; }
WAIT_SECONDS=120 becomes "the last to know" "AmbiguousSelector AmbiguousSelector InvalidSelector" active both rival widget
show "the widget" get "widgets.$NS.example.com/widget" -o 'jsonpath={.spec.size}'
show "it says" get hpa/widget -o 'jsonpath={.status.conditions[?(@.type=="ScalingActive")].message}'
for name in cpu memory container pods object average external share paused absent unknown unscalable; do show "$name" verdict "$name"; done
k delete "crd/widgets.$NS.example.com"
