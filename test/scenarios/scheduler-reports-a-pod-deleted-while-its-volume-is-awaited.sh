# A Pod that is deleted while the scheduler waits for its PVC to be bound gets a FailedScheduling Event, even if a finalizer keeps it.
# shellcheck source=test/scheduler-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scheduler-lib.sh"
selected() { get "pvc/$1" -o 'jsonpath={.metadata.annotations.volume\.kubernetes\.io/selected-node}' | sed "s/^$NS-//"; }
# The scheduler's cache may lack the PVC at first, which is another failure.
failures() {
  get events --field-selector "involvedObject.kind=Pod,involvedObject.name=$1" \
    -o 'jsonpath={range .items[*]}{.type} {.reason}: {.message}{"\n"}{end}' | grep 'does not exist' | sort -u
}
reported() { [[ -n $(failures "$1") ]] && echo yes; }
node a
k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS, $ours}, provisioner: $NS.example.com,
  volumeBindingMode: WaitForFirstConsumer}"
for name in plain held; do
  claim "$name" 1Gi
  pod "$name" "$(mounts "$name")"
  becomes "$name: selected" a selected "$name"
done
k patch pod/held --type=merge -p 'metadata: {finalizers: [example.com/hold]}'
k delete pod/plain pod/held --wait=false
for name in plain held; do
  becomes "$name: reported" yes reported "$name"
  show "  as" failures "$name"
done
release pod/held
