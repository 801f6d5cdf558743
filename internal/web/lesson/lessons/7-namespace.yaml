title: A stuck namespace
namespace: shop
setup:
- create: &namespace |
    apiVersion: v1
    kind: Namespace
    metadata:
      name: shop
- create: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      replicas: 1
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - {name: web, image: example.com/web:1}
- create: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: ledger
      finalizers: [example.com/archive]
pages:
- text: |
    The namespace `shop` holds a Deployment, and a ConfigMap with a finalizer. The operator that would remove that finalizer is gone.
  do: Delete the namespace
  actions:
  - delete: namespace/shop
- text: |
    The Deployment went, but the namespace is stuck in Terminating. It waits until it is empty, and the ConfigMap waits for its finalizer.

    A popular remedy is to remove the namespace's own finalizer.
  show: {view: why, object: namespace/shop}
  do: Force the namespace
  actions:
  - finalize: namespace/shop
- text: |
    The namespace is gone, and the ConfigMap is not. It is still stored, in a namespace that does not exist, and nothing will clean it up.
  do: Create the namespace again
  actions:
  - create: *namespace
- text: |
    The new namespace has inherited the old ConfigMap, still terminating. Forcing only hid the cause.
  do: Remove the ConfigMap's finalizer
  actions:
  - patch: configmap/ledger
    with: '{"metadata": {"finalizers": null}}'
- text: |
    Now it is gone. Deal with the root cause first, and the namespace goes by itself.

    A finalizer that is removed by hand skips its clean-up, so bring the operator back if you can.
  show: {view: timeline}
