# A subPathExpr holds its container if a variable is unset or empty, or if the result is absolute or contains "..".
source "${BASH_SOURCE%/*}/../lib.sh"
vars='env: [{name: EMPTY, value: ""}, {name: UP, value: a/..}, {name: ROOT, value: /a}, {name: GOOD, value: a},
  {name: LABEL, valueFrom: {fieldRef: {fieldPath: "metadata.labels['\''tenant'\'']"}}}]'
at() { pod "$1" "$(box app "$idle" "$vars, volumeMounts: [{name: s, mountPath: /s, subPathExpr: '$2'}]")" "$scratch"; }
why() { field "$1" '{.status.containerStatuses[0].state.waiting.message}'; }

at unset '$(B)/$(A)/$(GOOD)'
at empty '$(EMPTY)'
at label '$(LABEL)'
at up '$(UP)'
at absolute '$(ROOT)'
at good '$(GOOD)/$$(B)'
for name in unset empty label up absolute; do
  sees "$name" 'app waiting CreateContainerConfigError' containers "$name"
  show "$name says" why "$name"
done
sees good 'app running, ready' containers good
