# A driver's limit counts each volume once: those of Pods, in-tree ones that it has taken over, and those still attached.
# shellcheck source=test/scheduler-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scheduler-lib.sh"
driver=disks.example.com
node a
k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: $NS-a, $ours}, spec: {drivers: [
  {name: $driver, nodeID: a, allocatable: {count: 2}}, {name: ebs.csi.aws.com, nodeID: a, allocatable: {count: 1}}]}}"
k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS, $ours}, provisioner: $driver,
  volumeBindingMode: WaitForFirstConsumer}"
for name in one two three; do volume $name "csi: {driver: $driver, volumeHandle: $name}"; done
volume other "csi: {driver: other.example.com, volumeHandle: other}"
volume migrated "awsElasticBlockStore: {volumeID: vol-2}"
claim unbound
try greedy "$(mounts one two three)"
k delete pod/greedy
k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: $NS, $ours},
  spec: {attacher: $driver, nodeName: $NS-a, source: {persistentVolumeName: $NS-three}}}"
try first "$(mounts one)"
try sharer "$(mounts one other)"
try second "$(mounts two)"
k delete "volumeattachment/$NS"
becomes "second, once a volume is detached" a node_of second
try unbound "$(mounts unbound)"
try inline "volumes: [{name: disk, awsElasticBlockStore: {volumeID: vol-1}}]"
try migrated "$(mounts migrated)"
