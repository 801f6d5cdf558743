# A claim takes a free volume with fewer access modes over the one that is reserved for it, unless its class waits for a consumer.
volume() {
  k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-$1-$2, labels: {test: $NS}},
    spec: {storageClassName: $NS-$1, capacity: {storage: 1Gi}, hostPath: {path: /srv/$NS}, $3}}"
}
for class in now later; do
  mode=Immediate
  [[ $class == later ]] && mode=WaitForFirstConsumer
  k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS-$class, labels: {test: $NS}},
    provisioner: example.com/none, volumeBindingMode: $mode}"
  volume "$class" free "accessModes: [ReadWriteOnce]"
  volume "$class" reserved "accessModes: [ReadWriteOnce, ReadWriteMany], claimRef: {namespace: $NS, name: $class}"
done
becomes "volumes" 4 eval "get pv -l test=$NS | grep -c Available"
for class in now later; do
  k create -f - <<<"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $class},
    spec: {storageClassName: $NS-$class, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
done
becomes "at once" "$NS-now-free" get pvc/now -o 'jsonpath={.spec.volumeName}'
becomes "with a class that waits" "$NS-later-reserved" get pvc/later -o 'jsonpath={.spec.volumeName}'
k delete pvc --all --wait=false
k delete pv,storageclass -l "test=$NS" --wait=false
