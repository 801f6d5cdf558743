# With the plugin on, the controllers still own, adopt and orphan, but a claim template cannot block an owner that its controller may not.
# admission-plugins: OwnerReferencesPermissionEnforcement
owners() { get "$@" -o 'jsonpath={range .items[*]}{.metadata.ownerReferences[*].kind} {end}' | xargs; }
template() { echo "template: {metadata: {labels: {app: $1}}, spec: {containers: [{name: app, image: 'app:1'}]${2:+, $2}}}"; }
workload() { k create -f - <<<"{apiVersion: apps/v1, kind: $1, metadata: {name: $2}, spec: {selector: {matchLabels: {app: $2}}, $(template "$2" "${4:-}"), ${3:-}}}"; }
claim="spec: {accessModes: [ReadWriteOnce], storageClassName: '', resources: {requests: {storage: 1Gi}}}"
for round in "made" "adopted"; do
  workload Deployment web
  workload DaemonSet agent "" "nodeSelector: {kubernetes.io/hostname: node-1}"
  workload StatefulSet db "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, volumeClaimTemplates: [{metadata: {name: data}, $claim}]"
  k create -f - <<<"{apiVersion: v1, kind: ReplicationController, metadata: {name: old}, spec: {$(template old)}}"
  becomes "$round, ReplicaSets" Deployment owners replicasets
  becomes "$round, Pods" "DaemonSet StatefulSet ReplicationController ReplicaSet" owners pods
  becomes "$round, revisions" "DaemonSet StatefulSet" owners controllerrevisions
  becomes "$round, claims" StatefulSet owners persistentvolumeclaims
  if [[ $round == made ]]; then k delete deployment/web daemonset/agent statefulset/db rc/old --cascade=orphan; fi
done
k create service clusterip web --tcp 80
becomes "a Service's slice" Service owners endpointslices
k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: xternal}, spec: {ports: [{port: 80}]}}"
k create -f - <<<"{apiVersion: v1, kind: Endpoints, metadata: {name: xternal}, subsets: [{addresses: [{ip: 10.1.1.1}], ports: [{port: 80}]}]}"
becomes "a mirrored slice" "Service Endpoints" owners endpointslices
idle_job task "backoffLimit: 0"
becomes "a Job's Pod" Job owners pods -l idle=task
k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: scratch}, spec: {containers: [{name: app, image: 'app:1'}],
  volumes: [{name: disk, ephemeral: {volumeClaimTemplate: {$claim}}}]}}"
becomes "an ephemeral claim" "StatefulSet Pod" owners persistentvolumeclaims

configmap parent
workload StatefulSet owned "volumeClaimTemplates: [{metadata: {name: data, ownerReferences: [$(owner cm/parent 'blockOwnerDeletion: true')]}, $claim}]"
becomes "a template that blocks a ConfigMap" 1 eval "said owned | grep -c -m 1 blockOwnerDeletion"
show "its claim" state pvc/data-owned-0
