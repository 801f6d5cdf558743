# shellcheck shell=bash
# What the cases use besides ../scenario-lib.sh.

GROUP=$NS.example.com
GADGET=gadgets.$GROUP

# follow OBJECT CAUSE...: checks the causes, and follows the advice until OBJECT has gone.
follow() { "$STUCK/follow" "$NS" "$@"; }

# leave OBJECT CAUSE...: checks the causes, and that the advice is to change nothing.
leave() { "$STUCK/follow" --leave "$NS" "$@"; }

# await VALUE COMMAND...: waits for COMMAND to print VALUE, and fails if it never does.
await() { [[ $(becomes seen "$@") == "seen: ${1//$NS/NS}" ]] || { echo "never saw $1 from: ${*:2}" && return 1; }; }

# condemn OBJECT [FLAG...]: deletes it without waiting.
condemn() { k delete --wait=false "$@"; }

create() { k create -f - <<<"$1"; }

# pod NAME [METADATA] [SPEC]: creates a Pod, with YAML flow fields added.
pod() { create "{apiVersion: v1, kind: Pod, metadata: {name: $1${2:+, $2}}, spec: {containers: [{name: main, image: 'main:1'}]${3:+, $3}}}"; }

# scheduled POD: waits for the Pod to run.
scheduled() { await Running get "pod/$1" -o 'jsonpath={.status.phase}'; }

# bound_claim NAME [RECLAIM_POLICY]: creates a claim, bound to the volume $NS.
bound_claim() {
  # No driver runs that could attach it. Another case on the same cluster may have said so already.
  k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disks.example.com}, spec: {attachRequired: false}}" ||
    k get csidriver/disks.example.com
  local spec='accessModes: [ReadWriteOnce], storageClassName: ""'
  create "{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS}, spec: {$spec, capacity: {storage: 1Gi},
    persistentVolumeReclaimPolicy: ${2:-Retain}, csi: {driver: disks.example.com, volumeHandle: $NS}, claimRef: {namespace: $NS, name: $1}}}"
  create "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $1}, spec: {$spec, volumeName: $NS, resources: {requests: {storage: 1Gi}}}}"
  await Bound get "pvc/$1" -o 'jsonpath={.status.phase}'
}

# mounts CLAIM: the field of a Pod's spec that names the claim.
mounts() { echo "volumes: [{name: data, persistentVolumeClaim: {claimName: $1}}]"; }

# define_gadgets [VERSION...]: defines the kind Gadget, stored as v1 and served in the other versions too.
define_gadgets() {
  local schema='served: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}' version others=
  for version in "$@"; do others+=", {name: $version, storage: false, $schema}"; done
  create "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: $GADGET}, spec: {group: $GROUP,
    scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, storage: true, $schema}$others]}}"
  await 0 count "$GADGET"
  await True get "crd/$GADGET" -o 'jsonpath={.status.conditions[?(@.type=="Established")].status}'
}

# gadget NAME [FIELDS]: creates a Gadget, with a finalizer from the program $NS-operator.
gadget() {
  k create --field-manager "$NS-operator" -f - <<<"{apiVersion: $GROUP/v1, kind: Gadget, metadata: {name: $1, finalizers: [$GROUP/clean-up]}${2:+, $2}}"
}

# operator REPLICAS [POD_SPEC]: creates a Deployment that looks like the controller of Gadgets, but runs no code.
operator() {
  create "{apiVersion: apps/v1, kind: Deployment, metadata: {name: $NS-operator}, spec: {replicas: $1, selector: {matchLabels: {app: operator}},
    template: {metadata: {labels: {app: operator}}, spec: {containers: [{name: main, image: 'operator:1'}]${2:+, $2}}}}}"
  k rollout status "deployment/$NS-operator" --timeout=90s
}

# finish_gadget_after VALUE COMMAND...: plays the controller, which lets the Gadget go once COMMAND prints VALUE.
finish_gadget_after() { { await "$@" && release "$GADGET/main"; } & }

# webhook OPERATION RESOURCE [CLIENT_CONFIG]: creates the configuration $NS, for this namespace alone.
# By default it names a Service that does not exist, so that nothing is dialled.
webhook() {
  local dead="service: {namespace: $NS, name: absent}"
  create "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS}, webhooks: [{
    name: check.$GROUP, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {${3:-$dead}},
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
    rules: [{apiGroups: ['*'], apiVersions: ['*'], operations: [$1], resources: [$2]}]}]}"
}

# refused ARGS: waits until a dry run of kubectl ARGS is refused by a webhook or a policy.
refused() {
  trial() { kubectl -n "$NS" "$@" --dry-run=server 2>&1 | grep -c -m 1 -e webhook -e AdmissionPolicy; }
  await 1 trial "$@"
}
