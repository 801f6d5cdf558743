# A DaemonSet's Pod is tied to its node by affinity, and tolerates an ailing node. NoSchedule keeps a
# Pod but brings no new one; NoExecute, or the loss of a label, removes it.
k create -f - <<EOF
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]
      affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: $NS, operator: Exists}]}]}}}
      containers: [{name: agent, image: "agent:1"}]
EOF
status() { get ds/agent -o 'jsonpath=desired={.status.desiredNumberScheduled} current={.status.currentNumberScheduled} misscheduled={.status.numberMisscheduled} ready={.status.numberReady}'; }
nodes() { get pods -o 'jsonpath={range .items[*]}{.spec.nodeName}{"\n"}{end}' | sort | xargs; }
k label node node-3 "$NS=yes"
becomes "status" "desired=1 current=1 misscheduled=0 ready=1" status
show "affinity" get pods -o 'jsonpath={.items[0].spec.affinity}'
show "tolerations" get pods -o 'jsonpath={range .items[0].spec.tolerations[*]}{"\n"}{.key}:{.effect}{.tolerationSeconds}{end}'
show "template generation" get pods -o 'jsonpath={.items[0].metadata.labels.pod-template-generation}'
k label node node-2 "$NS=yes"
becomes "status, with a second node" "desired=2 current=2 misscheduled=0 ready=2" status
k taint node node-3 "$NS:NoSchedule"
stays "nodes, with NoSchedule" nodes
k annotate ds/agent note=now # The taint alone does not make the controller count again.
becomes "status, with NoSchedule" "desired=1 current=1 misscheduled=1 ready=1" status
k delete pods --field-selector spec.nodeName=node-3
becomes "status, once that Pod is deleted" "desired=1 current=1 misscheduled=0 ready=1" status
k cordon node-3
k taint node node-3 "$NS-"
becomes "nodes, with one cordoned" "node-2 node-3" nodes
k uncordon node-3
k taint node node-3 "$NS:NoExecute"
becomes "nodes, with NoExecute" node-2 nodes
k label node node-2 node-3 "$NS-"
k taint node node-3 "$NS-"
becomes "Pods, with no node labelled" 0 count pods
