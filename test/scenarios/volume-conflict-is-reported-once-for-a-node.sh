# When a disk is attached elsewhere, only the Pods that first wait for it on a node are told.
for node in a b; do
  k create -f - <<<"{apiVersion: v1, kind: Node, metadata: {name: lost-$NS-$node, labels: {test: $NS},
    annotations: {volumes.kubernetes.io/controller-managed-attach-detach: 'true'}}, spec: {taints: [{key: $NS, effect: NoSchedule}]}}"
done
k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS, labels: {test: $NS}},
  spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: $NS}}}"
k create -f - <<<"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: $NS}}"
pod() {
  k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1}, spec: {nodeName: lost-$NS-$2, containers: [{name: app, image: 'app:1'}],
    volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}"
}
attachment() { get volumeattachments -o "jsonpath={.items[?(@.spec.nodeName=='lost-$NS-a')].$1}"; }
told() { get events --field-selector reason=FailedAttachVolume -o 'jsonpath={.items[*].involvedObject.name}'; }
becomes "the claim" Bound get pvc/data -o 'jsonpath={.status.phase}'
pod holder a
becomes "asked" example.com attachment spec.attacher
k patch volumeattachment "$(attachment metadata.name)" --subresource=status --type=merge -p 'status: {attached: true}'
becomes "attached" holder get events --field-selector reason=SuccessfulAttachVolume -o 'jsonpath={.items[*].involvedObject.name}'
pod first b
becomes "told" first told
pod second b
stays "after a second Pod" told
k delete pods --all --force
k delete pvc data --wait=false
k delete pv,nodes -l "test=$NS" --wait=false
