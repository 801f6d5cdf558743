# The commands that follow the deletion of a namespace or a Node still find its objects, even while another client waits for it to go.
kubectl create namespace "$NS-old" >&2
kubectl -n "$NS-old" create configmap settings >&2
kubectl delete namespace "$NS-old" --wait=false >&2
kubectl wait --for=delete "namespace/$NS-old" --timeout=60s >&2 &
sleep 1
show "in the namespace" kubectl -n "$NS-old" delete configmap/settings -o name
wait $!
show "namespace" state "namespace/$NS-old"

cat >node.yaml <<YAML
---
{apiVersion: v1, kind: Node, metadata: {name: $NS}, spec: {unschedulable: true}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web},
  spec: {nodeName: $NS, terminationGracePeriodSeconds: 0, containers: [{name: main, image: 'app:1'}]}}
YAML
k create -f node.yaml
k delete -f node.yaml
echo "a Node, then its Pod: exit status $?"
