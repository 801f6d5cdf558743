# shellcheck shell=bash
# What scenarios about webhooks and admission policies use besides scenario-lib.sh.

WEBHOOK=$(dirname "${BASH_SOURCE[0]}")/webhook
ADMISSION=admissionregistration.k8s.io/v1
HERE="namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}"
probes=0

forget_admission() {
  kubectl delete -l "scenario=$NS" \
    mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicybindings,validatingadmissionpolicies,crds >&2
}
trap 'forget_admission; kill ${server:-} 2>/dev/null; kubectl delete namespace "$NS" --wait=false --ignore-not-found >&2' EXIT

# serve_webhook: starts the program ./webhook, which says how it answers.
serve_webhook() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out certificate -subj /CN=webhook \
    -addext subjectAltName=IP:127.0.0.1 -days 1 2>/dev/null
  timeout "${SCENARIO_SECONDS:-400}" "$WEBHOOK" serve >&2 &
  server=$!
  becomes "" 1 grep -c . port >/dev/null
  answer probe '{"allowed": false}'
}

# answer NAME JSON: sets the response to requests for /NAME.
answer() { echo "$2" >"$1.json"; }

# heard NAME PATH...: the requests for /NAME since the last call.
heard() { [[ ! -f $1.log ]] || "$WEBHOOK" heard "$@"; }

# at NAME: the clientConfig of /NAME.
at() { echo "{url: 'https://127.0.0.1:$(<port)/$1', caBundle: $(base64 -w 0 certificate)}"; }

# rule OPERATIONS RESOURCES [GROUP VERSION]: a rule, as YAML flow text.
rule() { echo "{operations: [$1], resources: [$2], apiGroups: ['${3-*}'], apiVersions: ['${4:-*}']}"; }

# hook NAME RULES [FIELDS]: a webhook for this namespace. CLIENT, REVIEW and SELECTOR replace its usual fields.
hook() {
  echo "{name: $1.example.com, clientConfig: ${CLIENT:-$(at "$1")}, admissionReviewVersions: [${REVIEW:-v1}], sideEffects: None,
    ${SELECTOR:-$HERE}, rules: [$2]${3:+, $3}},"
}

# await_probe: waits until a ConfigMap with the latest probe's label is refused. Kubernetes takes up a
# configuration after a while, but in the order of the writes.
await_probe() {
  probe() { kubectl -n "$NS" create --dry-run=server -f - <<<"{apiVersion: v1, kind: ConfigMap, metadata: {name: probe, labels: {probe: p$probes}}}" 2>&1 | grep -c denied; }
  becomes "" 1 probe >/dev/null
}

# configure Mutating|Validating HOOK...: makes these the scenario's webhooks of that type, and waits until they hold.
configure() {
  probes=$((probes + 1))
  k apply --server-side -f - <<<"{apiVersion: $ADMISSION, kind: $1WebhookConfiguration, metadata: {name: $NS, labels: {scenario: $NS}},
    webhooks: [$(hook probe "$(rule CREATE configmaps)" "objectSelector: {matchLabels: {probe: p$probes}}") ${*:2}]}"
  await_probe
}

# policy NAME RULES SPEC [BINDING]: applies a ValidatingAdmissionPolicy and its binding for this namespace.
policy() {
  local metadata="metadata: {name: $1.$NS, labels: {scenario: $NS}}"
  k apply --server-side -f - <<<"{apiVersion: $ADMISSION, kind: ValidatingAdmissionPolicy, $metadata, spec: {matchConstraints: {resourceRules: [$2], $HERE}, $3}}"
  k apply --server-side -f - <<<"{apiVersion: $ADMISSION, kind: ValidatingAdmissionPolicyBinding, $metadata, spec: {policyName: $1.$NS, ${4:-validationActions: [Deny]}}}"
}

# await_policies: waits until the policies written so far hold.
await_policies() {
  probes=$((probes + 1))
  policy "probe$probes" "$(rule CREATE configmaps)" "validations: [{expression: 'false'}]" \
    "validationActions: [Deny], matchResources: {objectSelector: {matchLabels: {probe: p$probes}}}"
  await_probe
}

# try LABEL YAML [FLAG...]: shows what a dry run of the object's creation says.
try() {
  attempt() { kubectl -n "$NS" create --dry-run=server -o name -f - "${@:2}" <<<"$1" 2>&1 | sed -E 's/127\.0\.0\.1:[0-9]+/ADDRESS/g; s/error when creating "STDIN": //'; }
  show "$1" attempt "${@:2}"
}

# labelled LABELS [FIELDS]: a ConfigMap, as YAML flow text.
labelled() { echo "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {$1}}${2:+, $2}}"; }

# define_widgets [FIELDS]: defines Widget in $NS.example.com, stored as v1, served as v2 too, and not as v3.
define_widgets() {
  local version='subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}},
    schema: {openAPIV3Schema: {type: object, properties: {status: {type: object, properties: {size: {type: integer}}},
    spec: {type: object, properties: {size: {type: integer}, paint: {type: object, properties: {colour: {type: string, default: grey}}}}}}}}'
  k create -f - <<<"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com, labels: {scenario: $NS}},
    spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, ${1:+$1,} versions: [
    {name: v1, served: true, storage: true, $version}, {name: v2, served: true, storage: false, $version}, {name: v3, served: false, storage: false, $version}]}}"
  becomes "" 0 count "widgets.$NS.example.com" >/dev/null
}

# widget VERSION NAME SPEC: a Widget, as YAML flow text.
widget() { echo "{apiVersion: $NS.example.com/$1, kind: Widget, metadata: {name: $2}, spec: {$3}}"; }
