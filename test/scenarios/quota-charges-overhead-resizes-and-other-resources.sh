# Beyond containers' CPU and memory, a quota charges for ephemeral storage, huge pages, extended
# resources, a runtime's overhead, a Pod's own resources, and growth by a resize.
pod() { submit Pod "$1" "schedulerName: none, $2"; }
quota other 'hard: {ephemeral-storage: 2Gi, requests.ephemeral-storage: 2Gi, limits.ephemeral-storage: 3Gi, hugepages-2Mi: 4Mi,
  requests.hugepages-2Mi: 4Mi, requests.example.com/gpu: 2, limits.example.com/gpu: 1, example.com/gpu: 1, requests.kubernetes.io/odd: 1}'
show "what is measured" used other
show "need not say" pod silent "containers: [$(container app)]"
big="containers: [$(container app 'requests: {ephemeral-storage: 1500Mi}, limits: {memory: 1Mi, ephemeral-storage: 2Gi, hugepages-2Mi: 4Mi, example.com/gpu: 2}')]"
show "first" pod first "$big"
stays "charged" used other
show "second" pod second "$big"
k delete quota/other pod/first pod/silent

k create -f - <<<"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: $NS}, handler: a, overhead: {podFixed: {cpu: 250m}}}"
quota cpu 'hard: {requests.cpu: 2, limits.cpu: 4}'
show "overhead" pod heavy "runtimeClassName: $NS, containers: [$(container app 'requests: {cpu: 250m}, limits: {cpu: 750m}')]"
becomes "with overhead" "limits.cpu=1 requests.cpu=500m" used cpu
show "own resources" pod shared "resources: {requests: {cpu: 500m}, limits: {cpu: 1}}, containers: [$(container a), $(container b 'requests: {cpu: 100m}')]"
becomes "with own resources" "limits.cpu=2 requests.cpu=1" used cpu
show "own memory alone" pod vague "resources: {requests: {memory: 1Mi}}, containers: [$(container app)]"

resize() { kubectl -n "$NS" patch pod heavy --subresource=resize -p "spec: {containers: [{name: app, resources: {requests: {cpu: $1}, limits: {cpu: 2}}}]}"; }
report() {
  k patch pod heavy --subresource=status -p "status: {containerStatuses: [{name: app, image: 'app:1', imageID: '', ready: true, restartCount: 0,
    allocatedResources: {cpu: $1}, resources: {requests: {cpu: $1}, limits: {cpu: 2}}}]}"
}
show "grow too far" resize 1500m
show "grow" resize 1
becomes "grown" "limits.cpu=3250m requests.cpu=1750m" used cpu
report 1
show "shrink" resize 500m
stays "until the node has shrunk it" used cpu
k delete runtimeclass "$NS"
