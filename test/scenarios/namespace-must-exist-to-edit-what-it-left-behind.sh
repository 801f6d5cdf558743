# What a forced namespace leaves behind can be read and deleted, but not changed, so its finalizers
# cannot be removed until the namespace is made again.
configmap held "finalizers: [example.com/hold]"
k delete "ns/$NS" --wait=false
becomes "held object" terminating state cm/held
k replace --raw "/api/v1/namespaces/$NS/finalize" -f - <<<"{\"metadata\": {\"name\": \"$NS\"}}"
becomes "namespace" gone state "ns/$NS"
stays "label" k label cm/held a=b
show "release" release cm/held
show "delete" k delete cm/held --wait=false
show "held object" state cm/held
k create namespace "$NS"
show "release, in the namesake" release cm/held
show "held object" state cm/held
