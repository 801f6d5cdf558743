# A claim that waits for its first consumer gets a volume on the Pod's node, and a bound claim takes
# later Pods to that node.
pod() { k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1},
  spec: {$3 volumes: [{name: data, persistentVolumeClaim: {claimName: $2}}], containers: [{name: app, image: 'app:1'}]}}"; }
claim() { k create -f - <<<"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $1},
  spec: {storageClassName: $2, accessModes: [${3:-ReadWriteOnce}], resources: {requests: {storage: 1Gi}}}}"; }
volume() { k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-$1, labels: {for: $NS}},
  spec: {storageClassName: $NS, capacity: {storage: 1Gi}, accessModes: [${2:-ReadWriteOnce}], local: {path: /srv/$NS},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [$1]}]}]}}}}"
  becomes "volume on $1" Available get "pv/$NS-$1" -o 'jsonpath={.status.phase}'; }
class() { k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $1, labels: {for: $NS}},
  provisioner: $2, volumeBindingMode: WaitForFirstConsumer, $3}"; }
reason() { get "pod/$1" -o 'jsonpath={.status.conditions[?(@.type=="PodScheduled")].reason}'; }
why() { get "pod/$1" -o 'jsonpath={.status.conditions[?(@.type=="PodScheduled")].message}'; }
refused() { becomes "$1" Unschedulable reason "$1" && show "  because" why "$1"; }
node() { get "pod/$1" -o 'jsonpath={.spec.nodeName}'; }
class "$NS" kubernetes.io/no-provisioner
class "$NS-made" example.com/by-hand "allowedTopologies: [{matchLabelExpressions: [{key: kubernetes.io/hostname, values: [node-3]}]}]"
claim local "$NS"
claim classless "$NS-absent"
claim made "$NS-made"
claim single "$NS" ReadWriteOncePod
volume node-1 ReadWriteOncePod
pod claimless absent
refused claimless
pod early classless
refused early
pod hasty local
refused hasty
k delete pod/hasty
volume node-2
pod first local
becomes "first, where the volume is" node-2 node first
show "its claim" get pvc/local -o 'jsonpath={.status.phase} {.spec.volumeName}'
pod elsewhere local "nodeSelector: {kubernetes.io/hostname: node-1},"
refused elsewhere
pod waiting made
becomes "node chosen for the provisioner" node-3 get pvc/made -o 'jsonpath={.metadata.annotations.volume\.kubernetes\.io/selected-node}'
show "its Pod meanwhile" get pod/waiting -o 'jsonpath={.status.phase} [{.spec.nodeName}]'
pod only single
becomes "only" node-1 node only
pod rival single
refused rival
k delete pod/only
becomes "rival, once the claim is free" node-1 node rival
k delete pv,sc -l "for=$NS" --wait=false
