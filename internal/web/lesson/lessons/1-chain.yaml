title: Break a link in the chain
setup:
- create: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: applications.example.com
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Application, plural: applications}
      versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema: {type: object}
- create: &application |
    apiVersion: example.com/v1
    kind: Application
    metadata:
      name: shop
- create: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      ownerReferences:
      - apiVersion: example.com/v1
        kind: Application
        name: shop
        uid: {{uid "application/shop"}}
        controller: true
        blockOwnerDeletion: true
    spec:
      replicas: 2
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - {name: web, image: example.com/web:1}
pages:
- text: |
    An Application owns a Deployment, which owns a ReplicaSet, which owns the Pods.

    Each line is one entry in the `ownerReferences` of the object below it. An owner keeps no list of what it owns.
  do: Remove the Deployment's reference
  actions:
  - patch: deployment/web
    with: '{"metadata": {"ownerReferences": null}}'
- text: |
    The chain is broken at the top. The Deployment runs as before, but it belongs to nobody.
  do: Delete the Application
  actions:
  - delete: application/shop
- text: |
    Only the Application went. The garbage collector follows references, and none led to it.
  do: Create the Application again
  actions:
  - create: *application
- text: |
    A new Application owns nothing by itself. The link must be written into the Deployment.
  do: Mend the link
  actions:
  - patch: deployment/web
    with: '{"metadata": {"ownerReferences": [{"apiVersion": "example.com/v1", "kind": "Application", "name": "shop", "uid": "{{uid "application/shop"}}", "controller": true, "blockOwnerDeletion": true}]}}'
- text: |
    The chain is whole again. This is the plan for the same delete: it now reaches every level.
  show: {view: plan, object: application/shop}
  do: Delete the Application
  actions:
  - delete: application/shop
- text: |
    Everything went, one level after another. Step through the timeline to see the order.
  show: {view: timeline}
