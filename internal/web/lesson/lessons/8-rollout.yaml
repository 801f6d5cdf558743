title: A rollout that fails, and its undo
setup:
- create: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      replicas: 3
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
    A Deployment owns one ReplicaSet for each version of its Pod template.

    The next version has an image that cannot be pulled. Nodes here are simulated, so an annotation tells them to fail.
  do: Roll out the bad version
  actions:
  - patch: deployment/web
    with: '{"spec": {"template": {"metadata": {"annotations": {"kinship.dev/image-pull": "fail"}}, "spec": {"containers": [{"name": "web", "image": "example.com/web:2"}]}}}}'
- text: |
    There is a second ReplicaSet, whose Pod cannot start. The rollout goes no further, so the three old Pods still serve.
  do: Ask why it does not finish
- text: |
    The fault is two levels below the Deployment. The old ReplicaSet still holds the template that worked.
  show: {view: why, object: deployment/web}
  do: Undo the rollout
  actions:
  - undo: deployment/web
- text: |
    The undo copied the old template back. The old ReplicaSet is current again, and its Pods never restarted.

    The failed ReplicaSet stays, scaled to zero, as history. It will go with its owner.
