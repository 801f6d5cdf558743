# A generic ephemeral volume's claim is made for its Pod, and goes with the Pod, even in the foreground.
# Someone else's claim of that name is never taken.
spec="{storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
pod() { k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1}, spec: {containers: [{name: main, image: 'web:1'}],
  volumes: [{name: tmp-dir, ephemeral: {volumeClaimTemplate: {metadata: {labels: {use: scratch}}, spec: $spec}}}]}}"; }
owners() { get "pvc/$1" -o 'jsonpath=[{range .metadata.ownerReferences[*]}{.kind}/{.name} {.controller} {.blockOwnerDeletion}{end}] [{.metadata.labels.use}]'; }
k create -f - <<<"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: web-tmp-dir}, spec: $spec}"
pod web
becomes "a claim in the way" "ephemeral volume tmp-dir: PVC $NS/web-tmp-dir was not created for pod $NS/web (pod is not owner)" \
  get events --field-selector involvedObject.name=web,reason=FailedBinding -o 'jsonpath={.items[0].message}'
show "that claim" owners web-tmp-dir
k delete pvc/web-tmp-dir --wait=false
becomes "the Pod's own claim" "[Pod/web true true] [scratch]" owners web-tmp-dir
k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS},
  spec: {storageClassName: $NS, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /srv/$NS}}}"
becomes "Pod" Running get pod/web -o 'jsonpath={.status.phase}'
k delete pod/web --cascade=foreground --wait=false
becomes "Pod, deleted in the foreground" gone state pod/web
becomes "claim" gone state pvc/web-tmp-dir
k delete "pv/$NS" --wait=false
