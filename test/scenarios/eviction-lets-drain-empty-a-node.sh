# kubectl drain moves a Deployment's Pods off a node, but waits for as long as a budget forbids it.
on_node() { count pods --field-selector spec.nodeName=node-1; }
allowed() { get pdb/web -o 'jsonpath={.status.disruptionsAllowed} of {.status.currentHealthy}'; }
drain() { kubectl drain node-1 --pod-selector "app=$NS" --timeout="$1" 2>&1 | grep -oE "cordoned|evicted|node-1 drained|Cannot evict pod.*budget" | sort -u | xargs -d '\n'; }
kubectl cordon node-2 node-3 >&2
k create deployment "$NS" --image=web:1 --replicas=2
k create poddisruptionbudget web --selector "app=$NS" --min-available=2
becomes "allowed" "0 of 2" allowed
kubectl uncordon node-2 node-3 >&2
show "drain against the budget" drain 2s
show "Pods on the node" on_node
k patch pdb/web --type=merge -p '{"spec":{"minAvailable":0}}'
becomes "allowed" "2 of 2" allowed
show "drain within it" drain 30s
show "Pods on the node" on_node
becomes "allowed once they run elsewhere" "2 of 2" allowed
kubectl uncordon node-1 >&2
