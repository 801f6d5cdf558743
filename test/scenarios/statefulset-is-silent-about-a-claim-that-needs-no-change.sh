# A claim that another controller takes over gives no ConflictingController Event, as long as the StatefulSet has nothing to
# change on it.
configmap keeper
k create -f - <<<"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {podManagementPolicy: Parallel,
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [$(container db)]}},
  volumeClaimTemplates: [{metadata: {name: data},
    spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}"
becomes "replicas" 1 get sts/db -o 'jsonpath={.status.replicas}'
k patch pvc/data-db-0 --type=merge -p "metadata: {ownerReferences: [$(owner configmap/keeper "controller: true")]}"
stays "owners" get pvc/data-db-0 -o 'jsonpath={.metadata.ownerReferences[*].kind}'
k scale sts/db --replicas=0
becomes "the Pod" gone state pod/db-0
stays "the claim" state pvc/data-db-0
show "warnings" count events --field-selector reason=ConflictingController
