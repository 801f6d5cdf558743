# A namespace has finalizers of its own in two places, and one of them takes no patch.
held=$NS-held
create "{apiVersion: v1, kind: Namespace, metadata: {name: $held, labels: {team: a}, finalizers: [$GROUP/bill]}, spec: {finalizers: [$GROUP/audit]}}"
condemn "namespace/$held"
await "[\"$GROUP/audit\"]" get "namespace/$held" -o 'jsonpath={.spec.finalizers}'
follow "namespace/$held" "finalizer:controller-gone Namespace//$held"
