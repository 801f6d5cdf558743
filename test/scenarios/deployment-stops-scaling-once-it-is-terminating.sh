# A Deployment or ReplicaSet that a finalizer holds makes nothing more, but still reports its status.
hold() { k patch "$1" --type=merge -p '{"metadata":{"finalizers":["example.com/hold"]}}' && k delete "$1" --wait=false; }
k create deployment web --image=web:1 --replicas=3
k rollout status deploy/web --timeout=60s
set=$(get rs -o name)
hold deploy/web
k scale deploy/web --replicas=5
k set image deploy/web web=web:2
becomes "Deployment" "generation=4 replicas=3 updated=" get deploy/web -o 'jsonpath=generation={.status.observedGeneration} replicas={.status.replicas} updated={.status.updatedReplicas}'
show "ReplicaSets" get rs -o 'jsonpath={.items[*].spec.replicas}'
hold "$set"
k delete "$(get pods -o name | head -n 1)"
becomes "replicas, after a Pod is deleted" 2 get deploy/web -o 'jsonpath={.status.replicas}'
k run stray --image=web:1 --labels="app=web,pod-template-hash=${set##*-}"
stays "Pods" count pods
show "stray's owners" get pod/stray -o 'jsonpath=[{.metadata.ownerReferences}]'
release "$set"
release deploy/web
becomes "left" pod/stray get deploy,rs,pods -o name
