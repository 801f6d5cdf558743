# A timeout, a nonsensical answer or a missing Service refuses the write under Fail, and not under Ignore. A denial always does.
# shellcheck source=test/admission-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../admission-lib.sh"
serve_webhook
on=$(rule CREATE configmaps)
for type in Mutating Validating; do
  hooks=()
  for policy in Fail Ignore; do
    name=${type,,}-${policy,,}
    with() { echo "failurePolicy: $policy, objectSelector: {matchLabels: {to: $type-$policy-$1}}"; }
    hooks+=("$(CLIENT=$(at scripted) hook "scripted-$name" "$on" "$(with scripted)")"
      "$(CLIENT=$(at slow) hook "slow-$name" "$on" "$(with slow), timeoutSeconds: 1")"
      "$(CLIENT="{service: {namespace: $NS, name: absent, path: /check}}" hook "absent-$name" "$on" "$(with absent)")"
      "$(CLIENT="{url: 'https://127.0.0.1:$(<port)'}" hook "untrusted-$name" "$on" "$(with untrusted)")")
  done
  configure $type "${hooks[@]}"
done

answer slow '{"sleep": 5}'
send() {
  local to items=
  for to in {Mutating,Validating}-{Fail,Ignore}; do items+="{apiVersion: v1, kind: ConfigMap, metadata: {name: ${to,,}, labels: {to: $to-$2}}},"; done
  try "$1" "{apiVersion: v1, kind: List, items: [$items]}"
}
scripted() { answer scripted "$2" && send "$1" scripted; }
send "a timeout" slow | sed -E 's/(context deadline exceeded|net\/http: request canceled).*/TIMEOUT/'
send "a missing Service" absent
send "an unknown authority" untrusted
scripted "not JSON" '{"body": "hello"}' | sed -E 's/(json parse error).*/\1/'
scripted "an empty object" '{"body": "{}"}'
scripted "no response" '{"body": "{\"apiVersion\": \"admission.k8s.io/v1\", \"kind\": \"AdmissionReview\"}"}'
scripted "another request's answer" '{"uid": "other"}'
scripted "status 500" '{"code": 500, "body": "broken"}'
scripted "a patch" '{"patch": [{"op": "add", "path": "/data", "value": {}}]}'
scripted "a bare denial" '{"allowed": false}'
scripted "a denial with reasons" '{"allowed": false, "warnings": ["mind"], "status": {"code": 409, "reason": "Conflict", "message": "not today"}}'
