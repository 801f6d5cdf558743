# shellcheck shell=bash
# What scenarios about dynamic resource allocation use besides scenario-lib.sh. The driver and its DeviceClass are named after $NS.

RESOURCE=resource.k8s.io/v1
DRIVER=$NS.example.com
trap 'kubectl delete deviceclasses,resourceslices -l "scenario=$NS" >&2; kubectl delete namespace "$NS" --wait=false --ignore-not-found >&2' EXIT

# class [SPEC]: creates the DeviceClass $NS for the driver's devices, with SPEC (YAML flow fields) added.
class() {
  k create -f - <<<"{apiVersion: $RESOURCE, kind: DeviceClass, metadata: {name: $NS, labels: {scenario: $NS}},
    spec: {selectors: [{cel: {expression: 'device.driver == \"$DRIVER\"'}}]${1:+, $1}}}"
}

# publish NODE DEVICES [METADATA]: creates or changes the node's ResourceSlice, with DEVICES (YAML flow items).
publish() {
  k apply -f - <<<"{apiVersion: $RESOURCE, kind: ResourceSlice, metadata: {name: $NS-$1, labels: {scenario: $NS}${3:+, $3}},
    spec: {driver: $DRIVER, nodeName: $1, pool: {name: $1, resourceSliceCount: 1}, devices: [$2]}}"
}

# request [FIELDS]: a claim's devices, which ask for one of the class, with FIELDS added to the request.
request() { echo "requests: [{name: card, exactly: {deviceClassName: $NS${1:+, $1}}}]"; }

# claim NAME [DEVICES]: creates a ResourceClaim. DEVICES (YAML flow fields) default to a plain request.
claim() { kubectl -n "$NS" create -f - <<<"{apiVersion: $RESOURCE, kind: ResourceClaim, metadata: {name: $1}, spec: {devices: {${2:-$(request)}}}}"; }

# template NAME [METADATA]: creates a ResourceClaimTemplate with a plain request.
template() {
  k create -f - <<<"{apiVersion: $RESOURCE, kind: ResourceClaimTemplate, metadata: {name: $1},
    spec: {metadata: {${2:-}}, spec: {devices: {$(request)}}}}"
}

# consumer NAME SOURCE [SPEC] [METADATA]: creates a Pod with one claim, whose SOURCE names a ResourceClaim or a template.
consumer() {
  submit Pod "$1${4:+, $4}" "resourceClaims: [{name: gpu, $2}], containers: [$(container app 'claims: [{name: gpu}]')]${3:+, $3}" >&2
}

node_of() { get "pod/$1" -o 'jsonpath={.spec.nodeName}'; }
phase_of() { get "pod/$1" -o 'jsonpath={.status.phase}'; }
scheduling() { get "pod/$1" -o "jsonpath={.status.conditions[?(@.type==\"PodScheduled\")].$2}"; }
claim_of() { get "pod/$1" -o 'jsonpath={.status.resourceClaimStatuses[0].resourceClaimName}'; }
claim_state() { get "resourceclaim/$1" --no-headers | awk '{print $2}'; }
reserved_for() { get "resourceclaim/$1" -o 'jsonpath={.status.reservedFor[*].name}'; }
allocated() { get "resourceclaim/$1" -o 'jsonpath={range .status.allocation.devices.results[*]}{.request}={.pool}/{.device} {end}' | xargs; }
finalizers() { get "resourceclaim/$1" -o 'jsonpath={.metadata.finalizers}'; }

# refused POD [REASON]: waits for the scheduler to refuse the Pod, and shows why.
refused() { becomes "$1" "${2:-Unschedulable}" scheduling "$1" reason && show "  because" scheduling "$1" message; }

# failure POD: waits for the claim controller to fail for the Pod, and shows its Event.
failure() {
  local deadline=$((SECONDS + ${WAIT_SECONDS:-60}))
  until [[ -n $(said "$1") ]] || ((SECONDS >= deadline)); do sleep 0.1; done
  said "$1" | grep -v combined | sed "s/$NS/NS/g"
}
