# shellcheck shell=bash
# What scenarios about aggregated APIs use besides scenario-lib.sh. An APIService that is down holds every namespace, so these
# scenarios run alone. None may name a Service that has a ClusterIP and the right port: Kubernetes would dial that address.

EXTENSION_SERVER=$(dirname "${BASH_SOURCE[0]}")/extension-server
trap 'kubectl delete apiservices -l "scenario=$NS" >&2; kill ${server:-} 2>/dev/null
  kubectl delete namespace "$NS" --wait=false --ignore-not-found >&2' EXIT

# register GROUP VERSION SERVICE [SPEC]: applies an APIService. SERVICE and SPEC hold YAML flow fields.
register() {
  k apply --server-side -f - <<<"{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: $2.$1, labels: {scenario: $NS}},
    spec: {group: $1, version: $2, groupPriorityMinimum: 100, versionPriority: 10, service: {$3}${4:+, $4}}}"
}

# availability NAME [FIELD]: the reason of an APIService's condition, or another of its fields.
availability() { get "apiservice/$1" -o "jsonpath={.status.conditions[0].${2:-reason}}"; }

# serve_extension: starts the program ./extension-server, as the Service default/$NS.
serve_extension() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out certificate -subj /CN=extension \
    -addext "subjectAltName=DNS:$NS.default.svc" -days 1 2>/dev/null
  kubectl get -n kube-system configmap/extension-apiserver-authentication -o 'jsonpath={.data.requestheader-client-ca-file}' >proxy-ca
  timeout "${SCENARIO_SECONDS:-400}" "$EXTENSION_SERVER" >&2 &
  server=$!
  becomes "" 1 grep -c . port >/dev/null
  kubectl create service externalname -n default "$NS" --external-name localhost >&2
}

# extend GROUP VERSION: registers the extension server for that API, and waits until it is available.
extend() {
  register "$1" "$2" "namespace: default, name: $NS, port: $(<port)" "caBundle: $(base64 -w 0 certificate)"
  becomes "$2 is registered" Passed availability "$2.$1"
}

# autoscale NAME TARGET SPEC: creates an autoscaler. TARGET and SPEC hold YAML flow fields; an empty TARGET is the Deployment NAME.
autoscale() {
  k create -f - <<<"{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: $1},
    spec: {scaleTargetRef: {${2:-apiVersion: apps/v1, kind: Deployment, name: $1}}, $3}}"
}

# workload NAME REPLICAS: creates a Deployment whose container "app" requests 100m of CPU and 100M of memory.
workload() {
  k create -f - <<<"{apiVersion: apps/v1, kind: Deployment, metadata: {name: $1}, spec: {replicas: $2, selector: {matchLabels: {app: $1}},
    template: {metadata: {labels: {app: $1}}, spec: {containers: [$(container app 'requests: {cpu: 100m, memory: 100M}')]}}}}"
}

# verdict NAME: an autoscaler's status, and its distinct Events.
verdict() {
  get "hpa/$1" -o 'jsonpath={.status.currentReplicas} to {.status.desiredReplicas} {.status.currentMetrics}
{range .status.conditions[*]}  {.type} {.status} {.reason}: {.message}{"\n"}{end}'
  said "$1" | grep ^horizontal | sed 's/^horizontal-pod-autoscaler/ /'
}
