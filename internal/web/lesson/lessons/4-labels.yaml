title: Labels are not ownership
setup:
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
    kind: Service
    metadata:
      name: web
    spec:
      selector: {app: web}
      ports:
      - port: 80
- create: |
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata:
      name: web
    spec:
      podSelector:
        matchLabels: {app: web}
pages:
- text: |
    A Deployment, a Service and a NetworkPolicy all select the one Pod, by its label `app=web`. Those are the dotted lines.

    The Pod has one owner, and it is none of the three.
  show: {links: true}
  do: Delete the Service
  actions:
  - delete: service/web
- text: |
    The Service took its EndpointSlice, which it owned. The Pod, which it only selected, is untouched.
  show: {links: true}
  do: Delete the NetworkPolicy
  actions:
  - delete: networkpolicy/web
- text: |
    The Pod is still here. The Deployment selects it too, but a delete will travel along the solid lines.
  show: {links: true}
  do: Delete the Deployment
  actions:
  - delete: deployment/web
- text: |
    The Pod went because its owner, the ReplicaSet, went. The label played no part.
  show: {view: timeline}
