# A PVC holds its Pod if it is missing, unbound, or used against its volume mode. One that no container uses does not.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
claim() {
  k create -f - <<<"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $1},
    spec: {storageClassName: '', volumeName: $NS-$1, volumeMode: $2, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}"
}
bound_claim() {
  k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-$1}, spec: {volumeMode: $2, accessModes: [ReadWriteOnce],
    capacity: {storage: 1Mi}, claimRef: {namespace: $NS, name: $1}, csi: {driver: absent.example.com, volumeHandle: $1}}}"
  claim "$@"
  k wait "pvc/$1" --for='jsonpath={.status.phase}=Bound' --timeout="${wait_seconds}s"
}
using() { pod "$1" "$(box app "$idle" "$3")" "nodeName: node-1, automountServiceAccountToken: false, volumes: [{name: s, persistentVolumeClaim: {claimName: $2}}]"; }
bound_claim block Block
bound_claim files Filesystem
claim unbound Filesystem
using block block "$mounted"
using files files 'volumeDevices: [{name: s, devicePath: /dev/s}]'
using missing absent "$mounted"
using unbound unbound "$mounted"
using unused absent
for name in block files missing unbound; do
  sees "$name" "FailedMount!" events $name
  show "message" messages $name
  sees "row" "0/1 ContainerCreating" row $name
done
sees "unused" "1/1 Running" row unused
k delete pv "$NS-block" "$NS-files" --wait=false
