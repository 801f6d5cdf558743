# A StatefulSet that adopts a Pod without its volumes makes the claims all the same.
spec="spec: {containers: [{name: app, image: 'app:1'}]}"
k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: db-0, labels: {app: db}}, $spec}"
becomes "the Pod" Running get pod/db-0 -o 'jsonpath={.status.phase}'
k create -f - <<<"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
  template: {metadata: {labels: {app: db}}, $spec}}}"
becomes "claims" persistentvolumeclaim/data-db-0 get pvc -o name
stays "the Pod's claims" get pod/db-0 -o 'jsonpath=[{.spec.volumes[*].persistentVolumeClaim.claimName}]'
