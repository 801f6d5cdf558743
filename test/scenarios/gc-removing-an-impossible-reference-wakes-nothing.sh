# The collector gives up on a cluster-scoped object with a namespaced owner. Only a new reference brings it back.
configmap impossible
absent() { echo "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: $NS-$1, uid: $NS-$1}"; }
k create -f - <<<"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole,
  metadata: {name: $NS, ownerReferences: [$(owner cm/impossible), $(absent first)]}}"
stays "with an impossible owner and an absent one" state "clusterrole/$NS"
k patch "clusterrole/$NS" --type=json -p '[{op: remove, path: /metadata/ownerReferences/0}]'
stays "with only the absent one" state "clusterrole/$NS"
k patch "clusterrole/$NS" --type=json -p "[{op: add, path: /metadata/ownerReferences/-, value: $(absent second)}]"
becomes "with another absent one" gone state "clusterrole/$NS"
