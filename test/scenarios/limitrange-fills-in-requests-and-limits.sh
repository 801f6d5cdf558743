# A LimitRange gives new Pods' containers the requests and limits that they lack, and says so in an
# annotation. Templates and older Pods stay as they are.
range() { submit LimitRange "$1" "limits: [$2]" >&2 && sleep 0.3; }
pod() {
  submit Pod "$1" "schedulerName: none, $2" -o 'jsonpath={.status.qosClass} {.metadata.annotations}{range .spec.initContainers[*]}
  {.name} {.resources}{end}{range .spec.containers[*]}
  {.name} {.resources}{end}'
}
pod early "containers: [$(container app)]" >&2
range defaults '{type: Container, default: {cpu: 500m, memory: 256Mi}, defaultRequest: {cpu: 100m}}'
show "bare" pod bare "initContainers: [$(container setup)], containers: [$(container b), $(container a)]"
show "a limit is also the request" pod limited "containers: [$(container app 'limits: {cpu: 2}')]"
show "complete" pod complete "containers: [$(container app 'limits: {cpu: 1, memory: 1Gi}')]"
show "request above the default limit" pod eager "containers: [$(container app 'requests: {cpu: 1}')]"
show "own resources" pod shared "resources: {limits: {cpu: 2, memory: 1Gi}}, containers: [$(container app)]"
k label pod early a=b
show "older" get pod/early -o 'jsonpath={.spec.containers[0].resources}'
show "older, resized" kubectl -n "$NS" patch pod early --subresource=resize -p 'spec: {containers: [{name: app, resources: {requests: {cpu: 1m}}}]}'
k create deployment web --image web:1
show "template" get deploy/web -o 'jsonpath={.spec.template.spec.containers[0].resources}'
becomes "its Pod" 100m get pods -l app=web -o 'jsonpath={.items[0].spec.containers[0].resources.requests.cpu}'
quota cpu 'hard: {limits.cpu: 100}'
show "the defaults satisfy a quota" pod quoted "containers: [$(container app)]"
k delete quota/cpu limitrange/defaults
range bounds '{type: Container, min: {ephemeral-storage: 1Mi}, max: {cpu: 1}}'
show "bounds are defaults too" pod bounded "containers: [$(container app)]"
k delete limitrange bounds
sleep 0.3
show "with no range" pod free "containers: [$(container app)]"
