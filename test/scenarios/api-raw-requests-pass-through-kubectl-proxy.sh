# Plain HTTP through kubectl proxy reaches the API, with metadata-only replies and delete options.
kubectl proxy --port=0 >proxy.log &
proxy=$!
until address=$(grep -o '127.0.0.1:[0-9]*$' proxy.log); do sleep 0.1; done
# send METHOD PATH [BODY [ACCEPT]]: the status code, and the answer's kind, reason and finalizers.
send() {
  python3 - "$1" "http://$address/api/v1/namespaces/$NS/configmaps$2" "${3:-}" "${4:-application/json}" <<'EOF'
import json, sys, urllib.error, urllib.request
method, url, body, accept = sys.argv[1:]
request = urllib.request.Request(url, body.encode() or None, {"Content-Type": "application/json", "Accept": accept}, method=method)
try:
    reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
except urllib.error.HTTPError as refusal:
    reply = refusal
answer = json.load(reply)
print(reply.status, answer["kind"], answer.get("reason", "-"), answer["metadata"].get("finalizers", "-"), "data" in answer)
EOF
}
show "create" send POST "" '{"metadata":{"name":"a"},"data":{"k":"v"}}'
show "malformed" send POST "" '{"metadata":'
show "unknown field" send POST "?fieldValidation=Strict" '{"metadata":{"name":"b"},"date":{}}'
show "another kind" send POST "" '{"apiVersion":"v1","kind":"Secret","metadata":{"name":"b"}}'
show "metadata only" send GET /a "" 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1'
show "wrong verb" send POST /a '{}'
show "both policy fields" send DELETE /a '{"orphanDependents":true,"propagationPolicy":"Orphan"}'
show "foreground" send DELETE /a '{"propagationPolicy":"Foreground"}'
becomes "afterwards" gone state cm/a
kill $proxy
