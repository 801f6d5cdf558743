# The retention policy works through the claims' owner references, which follow it when it changes. A
# claim that has another controller is left alone.
configmap keeper
claim_spec="{storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
k create -f - <<EOF
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db-0, ownerReferences: [$(owner configmap/keeper "controller: true")]}
spec: $claim_spec
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db, tier: back}}
    spec:
      automountServiceAccountToken: false
      containers: [{name: db, image: "db:1"}]
      volumes: [{name: scratch, emptyDir: {}}, {name: data, emptyDir: {}}]
  volumeClaimTemplates: [{metadata: {name: data, labels: {use: data}, annotations: {note: kept}}, spec: $claim_spec}]
EOF
owners() { get pvc -o 'jsonpath={range .items[*]}{.metadata.name}={.metadata.ownerReferences[*].kind} {end}' | xargs; }
policy() { k patch sts/db -p "{\"spec\":{\"persistentVolumeClaimRetentionPolicy\":{\"whenDeleted\":\"$1\",\"whenScaled\":\"$2\"}}}"; }
events() { get events --field-selector involvedObject.kind=StatefulSet -o 'jsonpath={range .items[*]}{.type} {.reason}: {.message}{"\n"}{end}' | grep Claim | LC_ALL=C sort -u; }
becomes "owners, Delete and Delete" "data-db-0=ConfigMap data-db-1=StatefulSet data-db-2=StatefulSet" owners
show "a claim" get pvc/data-db-1 -o 'jsonpath={.metadata.labels} {.metadata.annotations.note} {.metadata.ownerReferences}'
show "volumes" get pod/db-1 -o 'jsonpath={.spec.volumes}'
policy Retain Delete
becomes "owners, Retain and Delete" "data-db-0=ConfigMap data-db-1= data-db-2=" owners
policy Delete Delete
k patch pod/db-2 -p '{"metadata":{"finalizers":["example.com/hold"]}}'
k scale sts/db --replicas=2
becomes "owners, scaling down" "data-db-0=ConfigMap data-db-1=StatefulSet data-db-2=Pod" owners
show "reference to the Pod" get pvc/data-db-2 -o 'jsonpath={.metadata.ownerReferences}'
release pod/db-2
becomes "owners, scaled down" "data-db-0=ConfigMap data-db-1=StatefulSet" owners
policy Retain Retain
becomes "owners, Retain and Retain" "data-db-0=ConfigMap data-db-1=" owners
stays "Events" events
