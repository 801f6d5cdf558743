# A claim whose volume is forced away is Lost, until the volume is back. A released volume that nothing
# can delete or recycle is Failed, and one that a driver or a provisioner could delete is left to that.
volume() { k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-$1, labels: {test: $NS, name: $1}}, spec: {storageClassName: $NS, $2}}"; }
claim() { k create -f - <<<"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $1}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, $2}}"; }
said() { get events --field-selector "involvedObject.name=$1,reason=$2" -o 'jsonpath={.items[0].type}: {.items[0].message}'; }
size="capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce]"
status() { get "$1" -o 'jsonpath={.status.phase} [{.status.capacity.storage}{.status.message}]'; }
pair() {
  volume "$1" "$size, $2"
  claim "$1" "storageClassName: $NS, volumeName: $NS-$1"
  becomes "$1" "Bound [1Gi]" status "pvc/$1"
}
pair fragile "hostPath: {path: /srv/$NS}"
k delete "pv/$NS-fragile" --wait=false
release "pv/$NS-fragile"
becomes "claim, its volume forced away" "Lost []" status pvc/fragile
becomes "it says" "Warning: Bound claim has lost its PersistentVolume. Data on the volume is lost!" said fragile ClaimLost
volume fragile "$size, hostPath: {path: /srv/$NS}"
becomes "claim, its volume back" "Bound [1Gi]" status pvc/fragile
release pvc/fragile
becomes "claim's finalizer, restored" kubernetes.io/pvc-protection get pvc/fragile -o 'jsonpath={.metadata.finalizers[*]}'

csi="csi: {driver: example.com, volumeHandle: $NS}"
pair host "persistentVolumeReclaimPolicy: Delete, hostPath: {path: /srv/$NS}"
nfs="nfs: {server: files.invalid, path: /data}"
pair static "persistentVolumeReclaimPolicy: Delete, $nfs"
pair driven "persistentVolumeReclaimPolicy: Delete, $csi"
pair recycled "persistentVolumeReclaimPolicy: Recycle, $csi"
pair made "persistentVolumeReclaimPolicy: Delete, $nfs"
k annotate "pv/$NS-made" pv.kubernetes.io/provisioned-by=example.com
k delete pvc --all
for name in host static recycled; do
  becomes "$name volume" Failed get "pv/$NS-$name" -o 'jsonpath={.status.phase}'
  show "its status" status "pv/$NS-$name"
done
stays "provisioned volume" status "pv/$NS-made"
show "CSI volume" status "pv/$NS-driven"
k delete pv -l "test=$NS" --wait=false
