# ReplicaSets and ControllerRevisions are named after a hash of the template, whatever fields it uses.
plain="containers: [{name: main, image: 'app:1'}]"
rich="schedulerName: nobody, tolerations: [{operator: Exists}], initContainers: [{name: init, image: 'init:1', args: ['a <b> & c']}],
  containers: [{name: main, image: 'app:1', resources: {limits: {cpu: '0.5', memory: 1Gi}}, ports: [{containerPort: 80}],
    env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], volumeMounts: [{name: a, mountPath: /a}],
    securityContext: {runAsUser: 1}, readinessProbe: {httpGet: {port: 80}}, livenessProbe: {grpc: {port: 81}}}],
  volumes: [{name: a, emptyDir: {}}, {name: b, configMap: {name: b, items: [{key: k, path: k}]}}, {name: c, secret: {secretName: c}},
    {name: d, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}},
    {name: e, projected: {sources: [{serviceAccountToken: {path: token}}]}}]"
workload() { # KIND NAME POD_SPEC
  k create -f - <<<"{apiVersion: apps/v1, kind: $1, metadata: {name: $2},
    spec: {selector: {matchLabels: {app: $2}}, template: {metadata: {labels: {app: $2}}, spec: {$3}}}}"
}
for kind in Deployment DaemonSet StatefulSet; do
  workload $kind "plain-${kind,,}" "$plain"
  workload $kind "rich-${kind,,}" "$rich"
done
becomes "revisions" 6 count replicasets,controllerrevisions
get replicasets,controllerrevisions -o name

# A name that is taken counts as a collision, which changes the hash.
taken=$(get replicasets -l app=plain-deployment -o 'jsonpath={.items[0].metadata.name}')
k delete deployment/plain-deployment --cascade=foreground
workload ReplicaSet "$taken" "$plain"
workload Deployment plain-deployment "$plain"
becomes "after a collision" 1 count replicasets -l app=plain-deployment
get replicasets -l app=plain-deployment -o name
