# The collector warns of an owner in another namespace as the reference is added, even to an object that is terminating.
# Of several new references, it checks none after the first that does not describe its owner.
warnings() {
  kubectl get events -A --field-selector "reason=OwnerRefInvalidNamespace,involvedObject.name=$1" \
    -o 'jsonpath={range .items[*]}{.type} {.message}{"\n"}{end}' | LC_ALL=C sort -u
}
warned() { [[ -n $(warnings "$1") ]] && echo yes; }
role() { k create -f - <<<"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $1, $2}}"; }
configmap first
configmap second
# Once the collector has dealt with a later ConfigMap, it knows both owners.
configmap probe "ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: absent, uid: 11111111-2222-3333-4444-666666666666}]"
becomes "probe" gone state cm/probe

role "$NS-leaving" "finalizers: [example.com/hold]"
k delete "clusterrole/$NS-leaving" --wait=false
k patch "clusterrole/$NS-leaving" --type=merge -p "metadata: {ownerReferences: [$(owner cm/first)]}"
becomes "a terminating object is warned" yes warned "$NS-leaving"
show "  of" warnings "$NS-leaving"

role "$NS-two" "ownerReferences: [$(owner cm/first), $(owner cm/second)]"
becomes "an object with two such owners is warned" yes warned "$NS-two"
stays "  of" warnings "$NS-two"
release "clusterrole/$NS-leaving"
k delete "clusterrole/$NS-two"
