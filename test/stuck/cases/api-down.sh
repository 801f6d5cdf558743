# An aggregated API that is down holds a namespace which it has nothing to do with.
# Alone: it holds every namespace.
create "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.$GROUP},
  spec: {group: $GROUP, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: $NS, name: absent}}}"
await False get "apiservice/v1.$GROUP" -o 'jsonpath={.status.conditions[0].status}'
configmap kept "finalizers: [$GROUP/keep]"
condemn "namespace/$NS"
await terminating state configmap/kept
follow "namespace/$NS" "api-unavailable APIService//v1.$GROUP" "finalizer:controller-gone ConfigMap/$NS/kept"
