# A token that is bound to a Pod, a Secret or a Node tells of that object, and ends with it.
bound() { kubectl -n "$NS" create token "${3:-default}" --bound-object-kind "$1" --bound-object-name "$2" "${@:4}"; }
pod() { k run "$1" --image web:1 --overrides "{\"spec\": {$2}}"; }
k create serviceaccount robot
k create secret generic anchor
k create -f - <<<"{apiVersion: v1, kind: Node, metadata: {name: $NS}, spec: {unschedulable: true}}"
pod placed '"nodeName": "node-1"'
pod waiting '"nodeSelector": {"example.com/absent": "label"}'
show "another account's Pod" bound Pod placed robot
show "a Pod that has no node" claims "$(bound Pod waiting)"
show "a kubelet's request" claims "$(bound Pod placed default --duration 3607s)"
show "the same for another audience" claims "$(bound Pod placed default --duration 3607s --audience vault)"
for object in Pod/placed Secret/anchor "Node/$NS"; do
  kind=${object%/*} name=${object#*/}
  token=$(bound "$kind" "$name")
  show "$kind: claims" claims "$token"
  show "$kind: holder" who --token "$token"
  # Kubernetes remembers a good token for 10 s, so this one is not used before.
  unused=$(bound "$kind" "$name")
  k delete "$object"
  stays "$kind: deleted" token_review "$unused"
done
unused=$(k create secret generic anchor && bound Secret anchor)
k delete secret anchor
k create secret generic anchor
stays "a namesake" token_review "$unused"
