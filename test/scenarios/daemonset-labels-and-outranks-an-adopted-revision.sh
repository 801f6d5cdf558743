# A DaemonSet gives an adopted revision that has no hash label its name as one, and raises its own revision above it.
k create -f - <<<"{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: 'agent:1'}]}}}}"
revisions() { get controllerrevisions -o 'jsonpath={.items[*].revision}' | xargs -n 1 | sort | xargs; }
becomes "at first" "1" revisions
k create -f - <<<"{apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: stray, labels: {app: agent}}, revision: 1,
  data: {spec: {template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: 'agent:0'}]}}}}}"
becomes "after the adoption" "1 2" revisions
becomes "the stray" "agent stray 1" get controllerrevision/stray -o 'jsonpath={.metadata.ownerReferences[0].name} {.metadata.labels.controller-revision-hash} {.revision}'
