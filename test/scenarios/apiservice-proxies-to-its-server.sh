# Requests go to an APIService's server as their user. Its objects go with their owner, and with their namespace.
# Alone: it holds every namespace while the server is down.
# shellcheck source=test/aggregation-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../aggregation-lib.sh"
group=$NS.example.com
widgets=widgets.$group
widget() { kubectl -n "$1" create --validate=false -f - >&2 <<<"{apiVersion: $group/v1, kind: Widget, metadata: {name: $2${3:+, $3}}}"; }
serve_extension
extend "$group" v1
becomes "discovery" "$widgets" kubectl api-resources --api-group "$group" -o name

whoami=/apis/$group/v1/namespaces/$NS/whoami
show "without permission" k_as ann get --raw "$whoami"
grant ann reader "{apiGroups: [$group], resources: [whoami], verbs: [list]}"
show "with it" k_as ann --as-group red --as-uid 7 get --raw "$whoami"
show "a redirect" kubectl get --raw "/apis/$group/v1/elsewhere"

get "$widgets" --watch -o name >watched &
watcher=$!
configmap owner
widget "$NS" owned "ownerReferences: [$(owner configmap/owner)]"
becomes "a watch" "widget.$group/owned" cat watched
kill "$watcher"
k delete configmap/owner
WAIT_SECONDS=90 becomes "without its owner" gone state "$widgets/owned"

k create namespace "$NS-short"
widget "$NS-short" content
k delete namespace "$NS-short" --wait=false
becomes "the namespace" gone state "namespace/$NS-short"
show "what is left" count "$widgets" --all-namespaces

kill "$server"
becomes "without the server" FailedDiscoveryCheck availability "v1.$group"
because() { availability "v1.$group" message | sed -E 's/(localhost|127\.0\.0\.1|\[::1\]):[0-9]+/ADDRESS/g'; }
show "  because" because
k delete service -n default "$NS"
