title: Time is not ownership
setup:
- create: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: older
pages:
- text: |
    The ConfigMap `older` was created at {{created "configmap/older"}}. Nothing that could own it exists yet.
  do: Create a Deployment and a ConfigMap
  actions:
  - sleep: 1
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
        name: younger
- text: |
    The Deployment was created at {{created "deployment/web"}}, and `younger` right after it. That makes neither the owner of the other.
  do: Give the older one an owner
  actions:
  - patch: configmap/older
    with: '{"metadata": {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "{{uid "deployment/web"}}"}]}}'
- text: |
    The dependent, from {{created "configmap/older"}}, is older than its owner, from {{created "deployment/web"}}.

    A reference can be added at any time.
  do: Delete the Deployment
  actions:
  - delete: deployment/web
- text: |
    `older` went with its owner, and `younger` is still here. The collector never looks at when an object was created.
