# A budget's expected Pods are its Pods themselves for a whole minAvailable, and otherwise the scale
# of their controllers, custom ones included. Percentages round up. Without a scale, nothing is allowed.
budget() { k create -f - <<<"{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: $1}, spec: {$2}}"; }
status() {
  get "pdb/$1" -o 'jsonpath={.status.expectedPods} {.status.currentHealthy} {.status.desiredHealthy} {.status.disruptionsAllowed} {.status.conditions[*].reason}'
}
why() { get "pdb/$1" -o 'jsonpath={.status.conditions[*].reason}: {.status.conditions[*].message}'; }
pod() { k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1, labels: {app: $1}, $2}, spec: {containers: [{name: app, image: 'app:1'}]}}"; }
k create -f - <<EOF
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: herds.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {kind: Herd, plural: herds}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
EOF
k create deployment web --image=web:1 --replicas=5
k create -f - <<<"{apiVersion: v1, kind: ReplicationController, metadata: {name: old}, spec: {replicas: 2,
  template: {metadata: {labels: {app: old}}, spec: {containers: [{name: app, image: 'app:1'}]}}}}"
budget whole "minAvailable: 3, selector: {matchLabels: {app: web}}"
budget half "minAvailable: 50%, selector: {matchExpressions: [{key: app, operator: In, values: [web, old]}]}"
budget third "maxUnavailable: 30%, selector: {matchLabels: {app: web}}"
budget none "minAvailable: 1"
echo "expected, healthy, desired, allowed, reason"
becomes "3 of a Deployment" "5 5 3 2 SufficientPods" status whole
becomes "50% of two controllers" "7 7 4 3 SufficientPods" status half
becomes "all but 30%" "5 5 3 2 SufficientPods" status third
becomes "no selector" "0 0 1 0 InsufficientPods" status none
k scale deployment/web --replicas=2
becomes "3, scaled down" "2 2 3 0 InsufficientPods" status whole
becomes "all but 30%, scaled down" "2 2 1 1 SufficientPods" status third

configmap boss
pod bare
pod bossed "ownerReferences: [$(owner configmap/boss 'controller: true')]"
pod lost "finalizers: [example.com/hold], ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: absent, uid: absent, controller: true}]"
k wait --for=condition=Established "crd/herds.$NS.example.com"
k create -f - <<<"{apiVersion: $NS.example.com/v1, kind: Herd, metadata: {name: cows}, spec: {size: 4}}"
pod cow "ownerReferences: [$(owner "herds.$NS.example.com/cows" 'controller: true')]"
for name in bare bossed lost cow; do budget $name "maxUnavailable: 1, selector: {matchLabels: {app: $name}}"; done
becomes "no controller" "0 1 0 0 InsufficientPods" status bare
becomes "a controller with no scale" "SyncFailed: configmaps does not implement the scale subresource" why bossed
becomes "a missing controller" 'SyncFailed: found no controllers for pod "lost"' why lost
# Kubernetes learns of a new kind within 30 seconds, and looks again when a Pod changes.
becomes "a custom controller" "4 1 3 0 InsufficientPods" eval "k annotate --overwrite pod/cow poke=\$RANDOM 2>/dev/null; status cow"
said none
release pod/lost
k delete "crd/herds.$NS.example.com" --wait=false
