# A Pod that a finalizer holds is marked Failed when no node can confirm its end: it was never placed,
# or its Node has been deleted. The finalizer stays.
pod() { k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1, finalizers: [example.com/hold]},
  spec: {$2, containers: [{name: app, image: 'app:1'}]}}"; }
end() { get "pod/$1" -o 'jsonpath={.status.phase} grace={.metadata.deletionGracePeriodSeconds} {.metadata.finalizers[*]}'; }
k create -f - <<<"{apiVersion: v1, kind: Node, metadata: {name: $NS}}"
pod stranded "nodeName: $NS"
pod unplaced "nodeSelector: {example.com/absent: label}"
pod stopped "nodeName: node-1"
becomes "phases" "Running Running Pending" get pods -o 'jsonpath={.items[*].status.phase}'
k delete pod/unplaced pod/stopped "node/$NS" --wait=false
becomes "stopped by its node" "Succeeded grace=0 example.com/hold" end stopped
becomes "never placed" "Failed grace=0 example.com/hold" end unplaced
WAIT_SECONDS=120 becomes "on the deleted Node" "Failed grace=0 example.com/hold" end stranded
show "  because" get pod/stranded -o 'jsonpath={range .status.conditions[?(@.type=="DisruptionTarget")]}{.status} {.reason}: {.message}{end}'
for name in stranded unplaced stopped; do release "pod/$name"; done
becomes "Pods, once released" 0 count pods
