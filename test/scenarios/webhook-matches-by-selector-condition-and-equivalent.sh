# Selectors and conditions choose the requests, and matchPolicy Equivalent converts them to the version that the rule names.
# shellcheck source=test/admission-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../admission-lib.sh"
serve_webhook
define_widgets "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: $(at convert)}}"
maps=$(rule "CREATE, UPDATE" configmaps)
configure Validating \
  "$(hook object "$maps" "objectSelector: {matchLabels: {watch: me}}")" \
  "$(SELECTOR="namespaceSelector: {matchLabels: {guarded: $NS}}" hook namespace "$maps")" \
  "$(hook condition "$maps" "matchConditions: [{name: data, expression: 'has(object.data)'},
    {name: rights, expression: \"authorizer.group('').resource('secrets').check('list').allowed()\"}]")" \
  "$(hook broken "$maps" "objectSelector: {matchLabels: {break: it}}, matchConditions: [{name: absent, expression: 'object.absent == 1'}]")" \
  "$(hook cluster "{operations: [CREATE], resources: [configmaps], apiGroups: [''], apiVersions: [v1], scope: Cluster}")"
called() { for name in object namespace condition cluster; do [[ -z $(heard $name name) ]] || echo $name; done | xargs; }
called >/dev/null
k create -f - <<<"$(labelled "")" && show "plain" called
k label cm/c watch=me && show "label added" called
k label cm/c watch- && show "label removed" called
k patch cm/c -p 'data: {a: b}' && show "with data" called
k delete cm/c
try "a condition that fails" "$(labelled "break: it")"
k label "namespace/$NS" "guarded=$NS"
guarded() { try "" "$(labelled "")" >/dev/null && called; }
becomes "namespace labelled" namespace guarded

rules="$(rule "CREATE, UPDATE" "widgets, widgets/status, widgets/scale" "$NS.example.com" v1),
  $(rule CREATE horizontalpodautoscalers autoscaling v2), $(rule CREATE events events.k8s.io v1)"
configure Mutating "$(hook equivalent "$rules")" "$(hook exact "$rules" "matchPolicy: Exact")" "$(hook unserved "$(rule CREATE widgets "$NS.example.com" v3)")"
seen() { heard equivalent requestResource.version resource.group resource.version subResource kind.kind object.apiVersion oldObject.apiVersion "$@"; }

answer equivalent '{"patch": [{"op": "add", "path": "/spec/size", "value": 7}]}'
show "a Widget in v2" kubectl -n "$NS" create -f - -o 'jsonpath={.apiVersion} {.spec}' <<<"$(widget v2 w "size: 1")"
show "  seen as" seen
show "  by a webhook for an unserved version" heard unserved object.apiVersion
show "its scale" kubectl -n "$NS" patch "widgets.v2.$NS.example.com/w" --subresource=scale --type=merge -p 'spec: {replicas: 0}' -o 'jsonpath={.kind} [{.spec.replicas}]'
show "  seen as" seen
answer equivalent '{}'
k patch "widgets.v2.$NS.example.com/w" --subresource=status --type=merge -p 'status: {size: 2}'
show "its status" seen object.status

answer equivalent '{"patch": [{"op": "add", "path": "/spec/metrics/0/resource/target/averageUtilization", "value": 40}, {"op": "remove", "path": "/spec/minReplicas"}]}'
try "an autoscaler in v1" "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: h},
  spec: {minReplicas: 2, maxReplicas: 3, targetCPUUtilizationPercentage: 60, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}" \
  -o 'jsonpath={.apiVersion} {.spec.minReplicas} {.spec.targetCPUUtilizationPercentage}' | grep -v 'kinship:' | sed 's/^an autoscaler in v1: //'
show "  seen as" seen object.spec.metrics
answer equivalent '{"patch": [{"op": "add", "path": "/note", "value": "changed"}]}'
try "a core Event" "{apiVersion: v1, kind: Event, metadata: {name: e}, message: sent, involvedObject: {namespace: $NS}}" -o 'jsonpath={.apiVersion} {.message}'
show "  seen as" seen object.note
show "calls under Exact" heard exact kind
