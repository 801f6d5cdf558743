# A Deployment whose Pods are rejected keeps replacing them, keeps the failed ones, and recovers with a new template.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
several() { (($(count pods --field-selector status.phase=Failed) > 2)) && echo yes; }
k create -f - <<<"{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {nodeName: node-1, nodeSelector: {example.com/disk: fast}, containers: [$(box app "$idle")]}}}}"
sees "several Pods have failed" yes several
show "available" get deployment/web -o 'jsonpath={.status.conditions[?(@.type=="Available")].status}'
k patch deployment/web -p 'spec: {template: {spec: {nodeSelector: null}}}'
sees "available once it is fixed" 1 get deployment/web -o 'jsonpath={.status.availableReplicas}'
show "the failed Pods are kept" several
