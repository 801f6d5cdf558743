# A bound claim that asks for more waits for an external resizer, and says so. That of an in-tree volume names its CSI driver.
k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS, labels: {test: $NS}},
  provisioner: example.com/none, allowVolumeExpansion: true}"
declare -A sources=(
  [csi]="csi: {driver: example.com, volumeHandle: $NS}"
  [nfs]="nfs: {server: files.invalid, path: /data}"
  [host]="hostPath: {path: /srv/$NS}"
  [ebs]="awsElasticBlockStore: {volumeID: vol-1}"
  [roomy]="csi: {driver: example.com, volumeHandle: $NS-roomy}"
)
for name in "${!sources[@]}"; do
  size=1Gi
  [[ $name == roomy ]] && size=5Gi
  echo "--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-$name, labels: {test: $NS}},
    spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], capacity: {storage: $size}, ${sources[$name]}}}"
  echo "--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $name},
    spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: $NS-$name}}"
done | sed 's/^--- /---\n/' | k create -f -
said() { get events --field-selector "involvedObject.name=$1,reason=ExternalExpanding" -o "jsonpath={.items[*]['source.component', 'type', 'message']}"; }
becomes "bound" 5 eval "get pvc | grep -c Bound"
k patch pvc roomy csi nfs host ebs -p '{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}'
becomes "told" 4 eval "get events --field-selector reason=ExternalExpanding -o name | wc -l"
for name in csi nfs host ebs roomy; do
  show "$name" said "$name"
done
show "resizers and sizes" get pvc -o \
  'jsonpath={range .items[*]}{.metadata.name} [{.metadata.annotations.volume\.kubernetes\.io/storage-resizer}] {.status.capacity.storage}, {end}'
k delete pvc --all --wait=false
k delete pv,storageclass -l "test=$NS" --wait=false
