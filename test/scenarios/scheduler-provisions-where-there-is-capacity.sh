# A PVC is provisioned where its driver reports room. The Pod keeps its node meanwhile, and looks again if provisioning fails.
# shellcheck source=test/scheduler-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scheduler-lib.sh"
driver=$NS.example.com
capacity() { k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: $1}, storageClassName: $NS,
  nodeTopology: {matchLabels: {name: $1}}, $2}"; }
selected() { get pvc/data -o 'jsonpath={.metadata.annotations.volume\.kubernetes\.io/selected-node}' | sed "s/^$NS-//"; }
node a
node b
k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: $driver, $ours}, spec: {storageCapacity: true, attachRequired: false}}"
k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS, $ours}, provisioner: $driver,
  volumeBindingMode: WaitForFirstConsumer}"
capacity a "capacity: 100Gi, maximumVolumeSize: 1Gi"
claim data 2Gi
try db "$(mounts data), $(needs 'cpu: 4')"
capacity b "capacity: 2Gi"
becomes "selected" b selected
ON=b try rival "$(needs 'cpu: 1')"
k delete csistoragecapacity/b
k patch csistoragecapacity/a --type=merge -p '{"maximumVolumeSize":"2Gi"}'
stays "selected, as the room is used up" selected
k annotate pvc/data volume.kubernetes.io/selected-node-
becomes "selected, after a failure" a selected
show "db" verdict db
show "  because" why db
becomes "rival" b node_of rival
k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS, $ours}, spec: {storageClassName: $NS, capacity: {storage: 2Gi},
  accessModes: [ReadWriteOnce], csi: {driver: $driver, volumeHandle: one}, claimRef: {namespace: $NS, name: data, uid: $(uid pvc/data)}}}"
becomes "db, once provisioned" a node_of db
