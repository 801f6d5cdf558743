# A LimitRange refuses a container, a Pod or a claim that is outside its minimum, maximum or ratio.
range() {
  k delete limitrange --all
  submit LimitRange range "limits: [$1]" >&2 && sleep 0.3
}
pod() { submit Pod "$1" "schedulerName: none, ${3:+$3, }containers: [$(container app "$2")${4:+, $4}]"; }
claim() { submit PersistentVolumeClaim "$1" "storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: $2}}"; }
pod old 'limits: {cpu: 9}' >&2
claim "old, finalizers: [example.com/hold]" 9Gi >&2

range '{type: Container, min: {cpu: 100m}, max: {cpu: 1}, maxLimitRequestRatio: {cpu: 2500m}}'
show "below" pod a 'requests: {cpu: 99m}, limits: {cpu: 99m}'
show "above" pod a 'limits: {cpu: 1001m}'
show "bursts" pod a 'requests: {cpu: 300m}, limits: {cpu: 1}'
show "all three" pod a 'requests: {cpu: 10m}, limits: {cpu: 2}'
show "zero" pod a 'requests: {cpu: 0}, limits: {cpu: 0}'
show "alike, twice" pod a 'limits: {cpu: 2}' "" "$(container other 'limits: {cpu: 2}')"
show "init container" pod a 'limits: {cpu: 2}' "initContainers: [$(container setup 'limits: {cpu: 3}')]"
show "at the bounds" pod fits 'requests: {cpu: 400m}, limits: {cpu: 1}' "" "$(container other 'limits: {cpu: 100m}')"
resize() { kubectl -n "$NS" patch pod fits --subresource=resize -p "spec: {containers: [{name: app, resources: {$1}}]}"; }
show "resized too far" resize 'requests: {cpu: 1}, limits: {cpu: 2}'
show "resized" resize 'requests: {cpu: 500m}'
show "an older Pod's update" kubectl -n "$NS" set image pod/old app=app:2

range '{type: Container, maxLimitRequestRatio: {memory: 2}}'
show "ratio of nothing" pod a ''
show "ratio with no limit" pod a 'requests: {memory: 1Mi}'

range '{type: Pod, min: {memory: 2Mi}, max: {memory: 10Mi}, maxLimitRequestRatio: {memory: 4}}'
show "Pod says nothing" pod a ''
show "Pod's sum" pod a 'limits: {memory: 6Mi}' "" "$(container other 'limits: {memory: 6Mi}')"
show "Pod's request above" pod a 'limits: {memory: 6Mi}' "" "$(container other 'requests: {memory: 6Mi}')"
show "Pod's limit below" pod a 'limits: {memory: 1Mi}' "" "$(container other 'requests: {memory: 1Mi}')"
show "Pod's sidecar" pod a 'limits: {memory: 6Mi}' "initContainers: [$(container side 'limits: {memory: 6Mi}' 'restartPolicy: Always')]"
show "Pod's init container" pod init 'limits: {memory: 6Mi}' "initContainers: [$(container setup 'limits: {memory: 6Mi}')]"
show "Pod's own resources" pod a 'limits: {memory: 6Mi}' 'resources: {limits: {memory: 11Mi}}'
k create -f - <<<"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: $NS}, handler: a, overhead: {podFixed: {memory: 5Mi}}}"
show "Pod's overhead" pod heavy 'limits: {memory: 6Mi}' "runtimeClassName: $NS"
k delete runtimeclass "$NS"

range '{type: PersistentVolumeClaim, min: {storage: 1Gi}, max: {storage: 2Gi}}'
show "small claim" claim a 1Mi
show "big claim" claim a 3Gi
show "claim that fits" claim fits 2Gi
show "an older claim's update" kubectl -n "$NS" label pvc old a=b
k delete pvc old --wait=false
show "once it is terminating" kubectl -n "$NS" patch pvc old --type=merge -p '{"metadata":{"finalizers":[]}}'
