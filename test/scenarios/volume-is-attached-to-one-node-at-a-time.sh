# A ReadWriteOnce volume is attached to a second node only once the first has stopped using it, and its driver has detached it.
driver=$NS.example.com
for node in "$NS-a" "$NS-b"; do
  k create -f - <<<"{apiVersion: v1, kind: Node, metadata: {name: $node, annotations: {volumes.kubernetes.io/controller-managed-attach-detach: 'true'}},
    spec: {unschedulable: true}, status: {capacity: {cpu: 4, memory: 8Gi, pods: 20}, conditions: [{type: Ready, status: 'True'}]}}"
done
volume() {
  k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-$1}, spec: {storageClassName: $NS, capacity: {storage: 1Gi},
    accessModes: [$2], csi: {driver: ${3:-$driver}, volumeHandle: $1}}}"
  k create -f - <<<"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $1}, spec: {storageClassName: $NS, volumeName: $NS-$1,
    accessModes: [$2], resources: {requests: {storage: 1Gi}}}}"
  becomes "" Bound get "pvc/$1" -o 'jsonpath={.status.phase}' >/dev/null
}
pod() {
  k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1}, spec: {nodeName: $NS-$2, containers: [{name: main, image: 'app:1'}],
    volumes: [{name: data, persistentVolumeClaim: {claimName: $3}}]}}"
}
attachment() { echo "volumeattachment/csi-$(printf %s "$1$driver$NS-$2" | sha256sum | cut -d ' ' -f 1)"; }
nodes_of() { get volumeattachments -o "jsonpath={range .items[?(@.spec.source.persistentVolumeName==\"$NS-$1\")]}{.spec.nodeName}{\"\n\"}{end}" | sort | xargs; }
attached() { get "node/$NS-$1" -o 'jsonpath={.status.volumesAttached}'; }
told() { said "$1" | grep attachdetach; }
reasons() { told "$1" | cut -d ' ' -f 3 | xargs; }

volume once ReadWriteOnce
pod first a once
becomes "attached to" "$NS-a" nodes_of once
show "spec" get "$(attachment once a)" -o 'jsonpath={.spec}'
stays "before the driver acts" attached a
k patch "$(attachment once a)" --type=merge -p '{"metadata":{"finalizers":["example.com/driver"]}}'
k patch "$(attachment once a)" --subresource=status --type=merge -p '{"status":{"attached":true}}'
becomes "after" "[{\"devicePath\":\"\",\"name\":\"kubernetes.io/csi/$driver^once\"}]" attached a
becomes "" SuccessfulAttachVolume: reasons first >/dev/null
show "first" told first

pod second b once
becomes "" FailedAttachVolume: reasons second >/dev/null
show "second" told second
k delete pod/first --force
becomes "the attachment" terminating state "$(attachment once a)"
becomes "node a" "" attached a
stays "while it is detached" nodes_of once
release "$(attachment once a)"
becomes "then" "$NS-b" nodes_of once
k patch "$(attachment once b)" --subresource=status --type=merge -p '{"status":{"attachError":{"message":"no such disk"}}}'
becomes "" "FailedAttachVolume: FailedAttachVolume:" reasons second >/dev/null
show "second" told second

volume many ReadWriteMany
pod reader-a a many
pod reader-b b many
becomes "ReadWriteMany" "$NS-a $NS-b" nodes_of many

k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: files.$driver}, spec: {attachRequired: false}}"
volume files ReadWriteOnce "files.$driver"
pod mounter a files
stays "attachRequired is false" nodes_of files

k patch "$(attachment many a)" --subresource=status --type=merge -p '{"status":{"attached":true}}'
becomes "" SuccessfulAttachVolume: reasons reader-a >/dev/null
k delete pods --all --force
becomes "with no Pods, an unanswered attach is left" "$NS-b" nodes_of many
k delete "$(attachment many b)"
k delete "csidriver/files.$driver" "node/$NS-a" "node/$NS-b" "pv/$NS-once" "pv/$NS-many" "pv/$NS-files" --wait=false
