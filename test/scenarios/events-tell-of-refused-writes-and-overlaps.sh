# Controllers report writes that admission refuses, a Pod under two budgets, and a Pod whose node is missing.
object() { k create -f - <<<"{apiVersion: $1, kind: $2, metadata: {name: $3}, spec: {$4}}"; }
# heard NAME REASON [NAMESPACE]: waits for such an Event, and shows the first.
heard() {
  local first=(kubectl -n "${3:-$NS}" get events --field-selector "involvedObject.name=$1,reason=$2")
  becomes "" "$2" "${first[@]}" -o 'jsonpath={.items[0].reason}' >/dev/null
  show "$2" "${first[@]}" -o 'jsonpath={.items[0].involvedObject.kind} {.items[0].source.component} {.items[0].type}: {.items[0].message}' |
    sed -E 's/-[bcdfghj-np-tv-xz24-9]{5}\b/-SUFFIX/g; s/Chose "[a-z]+"/Chose ONE/'
}
object admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy "$NS" "
  matchConstraints: {resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE, UPDATE], resources: [endpoints, endpointslices]}]},
  validations: [{message: refused, expression: '!object.metadata.name.startsWith(\"no-\" + request.operation.lowerAscii())'}]"
object admissionregistration.k8s.io/v1 ValidatingAdmissionPolicyBinding "$NS" "policyName: $NS, validationActions: [Deny],
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}"
allowed() { k create --dry-run=server -f - <<<"{apiVersion: v1, kind: Endpoints, metadata: {name: no-create}}" && echo yes || echo no; }
becomes "" no allowed >/dev/null

for name in "no-create-$NS" no-update; do object v1 Service "$name" "selector: {app: web}, ports: [{port: 80}]"; done
for name in one two; do object policy/v1 PodDisruptionBudget $name "minAvailable: 1, selector: {matchLabels: {app: web}}"; done
k wait --for=create endpoints/no-update
k wait --for='jsonpath={.status.observedGeneration}=1' pdb/one pdb/two
k run web --image app:1 --labels app=web
heard "no-create-$NS" FailedToCreateEndpoint default
heard "no-create-$NS" FailedToUpdateEndpointSlices
heard no-update FailedToUpdateEndpoint
heard no-update FailedToUpdateEndpointSlices
heard web MultiplePodDisruptionBudgets
k delete "validatingadmissionpolicybinding/$NS" "validatingadmissionpolicy/$NS"

object v1 Pod "lost, labels: {app: lost}" "nodeName: missing, containers: [{name: main, image: 'app:1'}]"
k patch pod/lost --subresource status --type=merge -p '{"status":{"podIP":"10.250.0.1","podIPs":[{"ip":"10.250.0.1"}]}}'
object v1 Service stray "selector: {app: lost}, ports: [{port: 80}]"
heard stray FailedToUpdateEndpointSlices
k delete pod/lost --force
