# When another ReplicaSet has the name that a Deployment wants, it counts a collision and takes a
# new hash. The other is left alone.
k create deployment web --image=web:1
k rollout status deploy/web --timeout=60s
taken=$(get rs -o 'jsonpath={.items[0].metadata.name}')
k delete deploy/web --cascade=foreground --timeout=60s
k create -f - <<<"{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: $taken}, spec: {replicas: 0, selector: {matchLabels: {app: other}},
  template: {metadata: {labels: {app: other}}, spec: {containers: [{name: other, image: other}]}}}}"
k create deployment web --image=web:1
k rollout status deploy/web --timeout=60s
show "status" get deploy/web -o 'jsonpath=collisions={.status.collisionCount} ready={.status.readyReplicas}'
show "ReplicaSets" count rs
show "the other" get "rs/$taken" -o 'jsonpath=replicas={.spec.replicas} owners=[{.metadata.ownerReferences}]'
