# Among volumes with the fewest access modes, a claim prefers the one that is reserved for it. It keeps
# to its selector, its volume mode and the volume that it names, and says why it waits.
volume() { k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-$1, labels: {test: $NS, name: $1}}, spec: {storageClassName: $NS, $2}}"; }
claim() { k create -f - <<<"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $1}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, $2}}"; }
said() { get events --field-selector "involvedObject.name=$1,reason=$2" -o 'jsonpath={.items[0].type}: {.items[0].message}'; }
bound() { get "pvc/$1" -o 'jsonpath={.status.phase} [{.spec.volumeName}]'; }
disk() { volume "$1" "capacity: {storage: $2}, accessModes: [$3], hostPath: {path: /srv/$NS}, $4"; }
disk shared 1Gi "ReadWriteOnce, ReadWriteMany"
disk single 5Gi ReadWriteOnce
disk block 1Gi ReadWriteOnce "volumeMode: Block"
disk labelled 9Gi ReadWriteOnce
disk reserved 20Gi ReadWriteOnce "claimRef: {namespace: $NS, name: guest}"
disk small 1Mi ReadWriteOnce
becomes "volumes" 6 eval "get pv -l test=$NS | grep -c Available"
claim guest "storageClassName: $NS"
becomes "reserved" "Bound [$NS-reserved]" bound guest
show "its volume's annotations" get "pv/$NS-reserved" -o 'jsonpath=[{.metadata.annotations}]'
claim picky "storageClassName: $NS, selector: {matchLabels: {name: labelled}}"
becomes "selector" "Bound [$NS-labelled]" bound picky
claim plain "storageClassName: $NS"
becomes "fewest modes" "Bound [$NS-single]" bound plain
show "its annotations" get pvc/plain "pv/$NS-single" -o 'jsonpath={.items[*].metadata.annotations}'
claim raw "storageClassName: $NS, volumeMode: Block"
becomes "volume mode" "Bound [$NS-block]" bound raw
claim named "storageClassName: $NS, volumeName: $NS-shared"
becomes "named" "Bound [$NS-shared]" bound named
show "its status" get pvc/named -o 'jsonpath={.status} {.metadata.annotations}'
claim late "storageClassName: $NS, volumeName: $NS-shared"
becomes "naming a bound volume" "Warning: volume \"$NS-shared\" already bound to a different claim." said late FailedBinding
claim big "storageClassName: $NS, volumeName: $NS-small"
becomes "naming a small volume" "Warning: Cannot bind to requested volume \"$NS-small\": requested PV is too small" said big VolumeMismatch
claim unmet "storageClassName: $NS"
becomes "missing class" "Warning: storageclass.storage.k8s.io \"$NS\" not found" said unmet ProvisioningFailed
claim classless "storageClassName: '', selector: {matchLabels: {test: $NS}}"
becomes "no class" "Normal: no persistent volumes available for this claim and no storage class is set" said classless FailedBinding
show "growing a static claim" kubectl -n "$NS" patch pvc/plain -p '{"spec":{"resources":{"requests":{"storage":"6Gi"}}}}'
k delete pvc --all --wait=false
k delete pv -l "test=$NS" --wait=false
