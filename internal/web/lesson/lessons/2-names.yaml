title: Names are not ownership
setup:
- create: &deployment |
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
      name: settings
      finalizers: [example.com/hold]
      ownerReferences:
      - {apiVersion: apps/v1, kind: Deployment, name: web, uid: {{uid "deployment/web"}} }
pages:
- text: |
    The Deployment `web` has the UID `{{uid "deployment/web"}}`, and owns the ConfigMap `settings`.

    A finalizer will keep that ConfigMap in sight after the delete.
  do: Delete the Deployment
  actions:
  - delete: deployment/web
- text: |
    The ConfigMap is being collected, and waits for its finalizer. Its reference still names `web`, which is absent.
  do: Create the Deployment again
  actions:
  - create: *deployment
- text: |
    The name and the manifest are the same, but this is another object. Compare the UIDs.

    Old: `{{ownerUID "configmap/settings"}}`

    New: `{{uid "deployment/web"}}`

    A backup that is restored has this fault: its references hold the old UIDs.
  do: Restore a ConfigMap with the old UID
  actions:
  - create: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: restored
        ownerReferences:
        - apiVersion: apps/v1
          kind: Deployment
          name: web
          uid: {{ownerUID "configmap/settings"}}
- text: |
    The ConfigMap `restored` was created, and collected at once. A Deployment named `web` exists, but no object has that UID.
  show: {view: timeline}
