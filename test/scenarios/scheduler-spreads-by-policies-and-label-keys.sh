# A spread constraint counts the nodes that its policies allow, and the Pods that share the values of its matchLabelKeys.
# shellcheck source=test/scheduler-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scheduler-lib.sh"
spread() { echo "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}, ${1:-}}]"; }
once() { try "$@" && k delete "pod/$1" --force; }
node a "zone: east"
node b "zone: west"
ON=a try web-1 "" "labels: {app: web, version: one}"
ON=a once web-honours-affinity "$(spread)"
ON=a once web-ignores-affinity "$(spread 'nodeAffinityPolicy: Ignore')"
k taint node "$NS-b" example.com/closed:NoSchedule
once web-ignores-taints "$(spread)"
once web-honours-taints "$(spread 'nodeTaintsPolicy: Honor')"
once web-same-version "$(spread 'matchLabelKeys: [version]')" "labels: {app: web, version: one}"
once web-new-version "$(spread 'matchLabelKeys: [version]')" "labels: {app: web, version: two}"
once outsider "$(spread)"
try web-2 "$(spread)"
k label pod/web-1 app-
becomes "web-2, once the other no longer counts" a node_of web-2
