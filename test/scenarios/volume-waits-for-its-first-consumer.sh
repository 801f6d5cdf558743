# With WaitForFirstConsumer, a claim binds only once a Pod uses it, and then a volume on that Pod's node.
k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}"
for n in 1 2; do
  k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-$n}, spec: {storageClassName: $NS, capacity: {storage: ${n}Gi}, accessModes: [ReadWriteOnce],
    local: {path: /srv/$NS}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-$n]}]}]}}}}"
done
use() {
  k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1}, spec: {nodeSelector: {$2}, containers: [{name: db, image: 'db:1'}],
    volumes: [{name: data, persistentVolumeClaim: {claimName: $1}}]}}"
}
bound() { get "pvc/$1" -o 'jsonpath={.status.phase} [{.spec.volumeName}]'; }
for name in pinned free; do
  k create -f - <<<"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $name}, spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
done
becomes "claim says" "waiting for first consumer to be created before binding" \
  get events --field-selector involvedObject.name=pinned,reason=WaitForFirstConsumer -o 'jsonpath={.items[0].message}'
stays "claim" bound pinned
use pinned "kubernetes.io/hostname: node-2"
becomes "claim of a Pod on node-2" "Bound [$NS-2]" bound pinned
use free ""
becomes "claim of a Pod that may go anywhere" "Bound [$NS-1]" bound free
becomes "that Pod" "Running node-1" get pod/free -o 'jsonpath={.status.phase} {.spec.nodeName}'
k delete pods,pvc --all --wait=false
k delete "pv/$NS-1" "pv/$NS-2" "sc/$NS" --wait=false
