# Argo CD waits for a confirmation, which the advised command gives. A loop stands in for its controller.
# Alone: it defines a kind in Argo CD's group.
create '{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: applications.argoproj.io},
  spec: {group: argoproj.io, scope: Namespaced, names: {kind: Application, plural: applications}, versions: [{name: v1alpha1,
  served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}'
await 0 count applications.argoproj.io
k create configmap settings
create "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop, finalizers: [resources-finalizer.argocd.argoproj.io]},
  status: {resources: [{kind: ConfigMap, namespace: $NS, name: settings, requiresDeletionConfirmation: true}]}}"
condemn application/shop
deleted=$(get application/shop -o 'jsonpath={.metadata.deletionTimestamp}')
{
  await "$deleted" get application/shop -o 'jsonpath={.metadata.annotations.argocd\.argoproj\.io/deletion-approved}'
  k delete configmap/settings && release application/shop
} &
follow application/shop "finalizer:guarded Application/$NS/shop"
k delete crd/applications.argoproj.io
