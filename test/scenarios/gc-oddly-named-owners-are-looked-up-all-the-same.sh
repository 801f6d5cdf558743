# The collector knows a kind by its name in lower case too, though by no other spelling. An owner that
# could never be stored counts as absent.
configmap owner
configmap lower "ownerReferences: [{apiVersion: v1, kind: configmap, name: owner, uid: '$(uid cm/owner)', blockOwnerDeletion: true}]"
absent() { configmap "$1" "ownerReferences: [{apiVersion: v1, kind: $2, name: '$3', uid: $NS-$1}]"; }
absent upper CONFIGMAP x
absent plural configmaps x
absent list ConfigMapList x
absent binding Binding x
absent slash ConfigMap a/b
absent dots ConfigMap ..
for name in list binding slash dots; do becomes "$name" gone state "cm/$name"; done
stays "lower case, while its owner lives" state cm/lower
for name in upper plural; do show "$name" state "cm/$name"; done
k delete cm/owner --cascade=foreground --wait=false
becomes "lower case, after a foreground delete" gone state cm/lower
becomes "its owner" gone state cm/owner
