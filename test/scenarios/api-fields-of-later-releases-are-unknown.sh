# A field that only a later release has is an unknown field, in every kind of write, and is not in OpenAPI.
cat >pod.yaml <<'YAML'
apiVersion: v1
kind: Pod
metadata: {name: p}
spec:
  schedulerName: none
  containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v, bindMountOptions: [noexec]}]}]
  volumes: [{name: v, emptyDir: {mode: 0}}]
YAML
try() { kubectl -n "$NS" "$@"; }
later() { get pod/p -o json | grep -cE 'bindMountOptions|"mode"|schedulingGroup'; }

becomes "the default account" live state sa/default
show "strict" try create -f pod.yaml
show "warn" try create -f pod.yaml --validate=warn
show "strategic merge patch" try patch pod/p -p '{"spec": {"schedulingGroup": {"podGroupName": "g"}}}'
show "strategic merge patch that deletes" try patch pod/p -p '{"spec": {"schedulingGroup": null}}'
show "merge patch" try patch pod/p --type=merge -p '{"spec": {"schedulingGroup": "not even an object"}}'
show "JSON patch" try patch pod/p --type=json -p '[{"op": "add", "path": "/spec/volumes/0/emptyDir/mode", "value": 1}]'
show "stored" later

cat >node.yaml <<YAML
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: $NS, labels: {a: b}}
spec: {drivers: [{name: example.com, nodeID: "1"}]}
YAML
show "server-side apply" try apply --server-side -f <(cat node.yaml && echo "status: {}")
show "without the field" try apply --server-side -f node.yaml
show "what is read can be written" try replace -f <(get "csinode/$NS" -o yaml)
k delete -f node.yaml
show "explain" eval 'kubectl explain pod.spec.schedulingGroup 2>&1 | tail -1'
