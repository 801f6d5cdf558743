title: Adoption and release
setup:
- create: |
    apiVersion: v1
    kind: Pod
    metadata:
      name: stray
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: example.com/web:1}
pages:
- text: |
    The Pod `stray` has the label `app=web`, and no owner.
  do: Create a ReplicaSet of two
  actions:
  - create: &set |
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata:
        name: web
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
- text: |
    The ReplicaSet adopted `stray`: it wrote a controller reference into the Pod. So it had to create only one more.

    A controller uses labels to choose what to own. The reference is what makes it the owner.
  do: Change the Pod's label
  actions:
  - patch: pod/stray
    with: '{"metadata": {"labels": {"app": "debug"}}}'
- text: |
    The Pod no longer matches, so the ReplicaSet released it, and created a replacement. `stray` runs on, with no owner.
  do: Delete the ReplicaSet, and orphan its Pods
  actions:
  - {delete: replicaset/web, cascade: orphan}
- text: |
    Now no Pod has an owner. Two of them still have the label `app=web`.
  do: Create the ReplicaSet again
  actions:
  - create: *set
- text: |
    The new ReplicaSet adopted both, and created nothing. This is how a controller is replaced without a restart of its Pods.
