# Two Pods on a node share a disk only to read it, and a PV's zone labels decide which nodes can use it.
# shellcheck source=test/scheduler-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scheduler-lib.sh"
disk() { echo "volumes: [{name: disk, $1}]"; }
iscsi() { disk "iscsi: {targetPortal: 'portal.example.com', iqn: 'iqn.2001-04.com.example:$1', lun: 0, readOnly: $2}"; }
zone=topology.kubernetes.io/zone
node a "$zone: east"
try reader-1 "$(iscsi one true)"
try reader-2 "$(iscsi one true)"
try writer "$(iscsi one false)"
try other "$(iscsi two false)"
for i in 1 2; do try "ebs-$i" "$(disk 'awsElasticBlockStore: {volumeID: vol-1, readOnly: true}')"; done
k delete pods --all --force
node b "$zone: west"
path="hostPath: {path: /srv/$NS}"
volume west "$path" "$zone: west"
volume old "$path" "failure-domain.beta.kubernetes.io/zone: north__east"
volume north "$path" "$zone: north"
for name in west old north; do try $name "$(mounts $name)"; done
node c
becomes "north, on a node with no zone" c node_of north
