# What a mutating webhook adds gets defaults and the built-in plugins' attention, and earlier webhooks may see it.
# shellcheck source=test/admission-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../admission-lib.sh"
serve_webhook
define_widgets
add() { echo "{\"op\": \"add\", \"path\": \"$1\", \"value\": $2}"; }
on=$(rule "CREATE, UPDATE, DELETE" "pods, widgets, secrets")
configure Mutating "$(hook again "$on" "reinvocationPolicy: IfNeeded")" "$(hook once "$on")" "$(hook patcher "$on")"
configure Validating "$(hook judge "$on")"

answer patcher "{\"warnings\": [\"a sidecar was added\"], \"patch\": [$(add /spec/containers/- '{"name": "sidecar", "image": "proxy"}')]}"
show "Pod" kubectl -n "$NS" run p --image=main:1 --field-manager=author --overrides='{"spec": {"schedulerName": "none"}}' --dry-run=server --show-managed-fields \
  -o 'jsonpath={range .spec.containers[*]}{.name} {.imagePullPolicy} {.volumeMounts[*].mountPath}; {end}{.metadata.managedFields[*].manager} {.metadata.managedFields[0].fieldsV1.f:spec.f:containers}'
for name in again once patcher judge; do show "calls to $name" heard $name operation; done

answer patcher "{\"patch\": [$(add /spec/paint '{}'), $(add /spec/unknown 1)]}"
show "custom resource" kubectl -n "$NS" create -f - -o 'jsonpath={.spec}' <<<"$(widget v1 w "size: 1")"
show "as the validating webhook saw it" heard judge object.spec
show "stored" get "widgets.$NS.example.com/w" -o 'jsonpath={.spec}'

secret='{apiVersion: v1, kind: Secret, metadata: {name: s}}'
patched() {
  answer patcher "{\"patch\": [$2]}"
  try "$1" "$secret" -o "jsonpath=${3:-{.metadata.name\}}" --show-managed-fields
}
reference='{"apiVersion": "v1", "kind": "Node", "name": "n", "uid": "1"}'
patched "another name" "$(add /metadata/name '"t"')"
patched "an invalid name" "$(add /metadata/name '"T"')" | cut -d : -f 1-4
patched "another namespace" "$(add /metadata/namespace '"default"')"
patched "a removed default" '{"op": "remove", "path": "/type"}' '{.type}'
patched "an unknown field" "$(add /unknown 1)" '[{.unknown}]'
patched "a value of the wrong type" "$(add /type 1)"
patched "a path that does not exist" "$(add /a/b 1)"
patched "one owner twice" "$(add /metadata/ownerReferences "[$reference, $reference]")" '{.metadata.ownerReferences[*].name}'
patched "broken managed fields" "$(add /metadata/managedFields '[{"manager": "broken"}]')" '[{.metadata.managedFields[*].manager}]'

answer patcher "{\"patch\": [$(add /metadata/labels '{"a": "b"}')]}"
show "a patch of a delete" kubectl -n "$NS" delete "widgets.$NS.example.com/w"
answer patcher '{}'
