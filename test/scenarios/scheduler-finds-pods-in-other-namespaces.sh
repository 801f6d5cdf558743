# An affinity term looks in its own namespace, in those that it lists, or in those that it selects.
# shellcheck source=test/scheduler-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scheduler-lib.sh"
term() { echo "affinity: {$1: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: name, labelSelector: {matchLabels: {app: $2}}, ${3:-}}]}}"; }
node a
node b
k create namespace "$NS-other"
becomes "" serviceaccount/default kubectl -n "$NS-other" get serviceaccount/default -o name >/dev/null
kubectl -n "$NS-other" create -f - >&2 <<<"{apiVersion: v1, kind: Pod, metadata: {name: cache, labels: {app: cache}},
  spec: {nodeName: $NS-b, containers: [{name: app, image: 'app:1'}], $(term podAntiAffinity pest 'namespaceSelector: {}')}}"
try own "$(term podAffinity cache)"
try listed "$(term podAffinity cache "namespaces: [$NS-other]")"
ON=b try pest
try selected "$(term podAffinity cache "namespaceSelector: {matchLabels: {pool: $NS}}")"
k label namespace "$NS-other" "pool=$NS"
stays "selected, just after the namespace gets the label" verdict selected
try selected-later "$(term podAffinity cache "namespaceSelector: {matchLabels: {pool: $NS}}")"
kubectl -n "$NS-other" delete pod/cache --force >&2
ON=b try pest-later
k delete namespace "$NS-other" --wait=false
