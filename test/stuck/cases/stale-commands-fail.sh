# An advised command does nothing once the finalizers have shifted, or a namesake has taken the object's place.
advised() { kinship why "$1" -n "$NS" -o json | python3 -c 'import json, sys; print(json.load(sys.stdin)["causes"][0]["advice"][-1]["command"])'; }
fails() { if bash -o pipefail -c "$1"; then echo "it should have failed: $1" && return 1; fi; }

configmap held "finalizers: [$GROUP/first, $GROUP/second]"
condemn configmap/held
removal=$(advised configmap/held)
k patch configmap/held --type=json -p '[{op: remove, path: /metadata/finalizers/0}]'
fails "$removal"
release configmap/held
configmap held "finalizers: [$GROUP/first]"
fails "$removal"
await "$GROUP/first" get configmap/held -o 'jsonpath={.metadata.finalizers[0]}'
release configmap/held

bound_claim data
pod writer "" "$(mounts data)"
scheduled writer
condemn pvc/data
deletion=$(advised pvc/data)
[[ $deletion == *"delete --raw"* ]]
k delete pod/writer
pod writer
fails "$deletion"
await live state pod/writer
