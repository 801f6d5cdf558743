# A review names the operation, resource, subresource, options and both objects, for every way of writing.
# shellcheck source=test/admission-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../admission-lib.sh"
serve_webhook
on=$(rule "'*'" "configmaps, 'pods/*', '*/scale', namespaces")
becomes "" 1 count configmaps >/dev/null # The controllers have written all that they will.
configure Mutating "$(hook first "$on")"
configure Validating "$(REVIEW="v1beta1, v1" hook second "$on" "timeoutSeconds: 7")"
told() {
  local name
  for name in first second; do
    heard "$name" operation resource.resource subResource kind.kind name dryRun options.kind options.propagationPolicy object.kind object.data oldObject.kind oldObject.data |
      sed -E "s/^/  $name /; s/gen-[a-z0-9]{5}/gen-XXXXX/" | uniq
  done
}
step() { echo "$1" && k "${@:2}" && told; }
told >/dev/null

k create configmap versions
show "to the first" heard first review url namespace requestKind requestResource
show "to the second" heard second review url
k delete configmap versions
told >/dev/null

step "create" create -f - <<<"$(labelled "set: a" "data: {step: create}")"
step "a generated name" create -f - <<<"{apiVersion: v1, kind: ConfigMap, metadata: {generateName: gen-, labels: {set: a}}}"
step "replace" replace -f - <<<"$(labelled "set: a" "data: {step: replace}")"
step "patch" patch cm/c -p 'data: {step: patch}'
step "a patch that changes nothing" patch cm/c -p 'data: {step: patch}'
step "apply that creates" apply --server-side -f - <<<"{apiVersion: v1, kind: ConfigMap, metadata: {name: applied}}"
step "dry run of a patch" patch cm/c -p 'data: {step: dry}' --dry-run=server
step "dry run of a delete" delete cm/c --dry-run=server
step "delete" delete cm/applied
echo "delete a collection"
k delete --raw "/api/v1/namespaces/$NS/configmaps?labelSelector=set%3Da"
told | sort
echo "an invalid object"
k create -f - <<<"$(labelled "" "data: {'a b': c}")"
told

pod() { k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1}, spec: {schedulerName: none, containers: [{name: main, image: 'main:1'}]}}"; }
pod p && pod q
k create deployment web --image=web:1 --replicas=0
told >/dev/null
step "status" patch pod/p --subresource=status -p 'status: {message: hello}'
step "scale" patch deployment/web --subresource=scale --type=merge -p 'spec: {replicas: 0}'
step "eviction" create --raw "/api/v1/namespaces/$NS/pods/p/eviction" -f - <<<'{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "p"}}'
step "the namespace itself" label "namespace/$NS" seen=yes | sed "s/$NS/NS/"
step "binding" create --raw "/api/v1/namespaces/$NS/pods/q/binding" -f - <<<'{"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "q"}, "target": {"name": "lost-1"}}'
k delete pod/q --force --wait=false
