# A StatefulSet does not restore blockOwnerDeletion on its reference from a claim.
blocks() { get pvc/data-db-0 -o 'jsonpath={.metadata.ownerReferences[*].blockOwnerDeletion}'; }
k create -f - <<<"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {podManagementPolicy: Parallel,
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, selector: {matchLabels: {app: db}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}"
becomes "at first" true blocks
k patch pvc/data-db-0 --type=json -p '[{op: add, path: /metadata/ownerReferences/0/blockOwnerDeletion, value: false}]'
k annotate pod/db-0 example.com/turn=1
stays "after a turn" blocks
