title: Background, foreground and orphan
setup:
- create: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: background
- create: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: background-blocking
      finalizers: [example.com/hold]
      ownerReferences:
      - {apiVersion: v1, kind: ConfigMap, name: background, uid: {{uid "configmap/background"}}, blockOwnerDeletion: true}
- create: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: background-plain
      finalizers: [example.com/hold]
      ownerReferences:
      - {apiVersion: v1, kind: ConfigMap, name: background, uid: {{uid "configmap/background"}} }
- create: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: foreground
- create: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: foreground-blocking
      finalizers: [example.com/hold]
      ownerReferences:
      - {apiVersion: v1, kind: ConfigMap, name: foreground, uid: {{uid "configmap/foreground"}}, blockOwnerDeletion: true}
- create: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: foreground-plain
      finalizers: [example.com/hold]
      ownerReferences:
      - {apiVersion: v1, kind: ConfigMap, name: foreground, uid: {{uid "configmap/foreground"}} }
- create: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: orphan
- create: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: orphan-blocking
      finalizers: [example.com/hold]
      ownerReferences:
      - {apiVersion: v1, kind: ConfigMap, name: orphan, uid: {{uid "configmap/orphan"}}, blockOwnerDeletion: true}
- create: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: orphan-plain
      finalizers: [example.com/hold]
      ownerReferences:
      - {apiVersion: v1, kind: ConfigMap, name: orphan, uid: {{uid "configmap/orphan"}} }
pages:
- text: |
    Three owners have two dependents each. Every dependent has a finalizer, so it lingers once it is deleted.

    In each family, one reference sets `blockOwnerDeletion`.
  do: Delete each owner by its policy
  actions:
  - {delete: configmap/background, cascade: background}
  - {delete: configmap/foreground, cascade: foreground}
  - {delete: configmap/orphan, cascade: orphan}
- text: |
    Background: the owner went first, and waited for nothing. Then its dependents were deleted.

    Foreground: the dependents were deleted, and the owner is still here, waiting.

    Orphan: the references were removed, and only the owner went.
  do: Ask why the owner waits
- text: |
    The foreground owner waits for the dependent that blocks it, which waits for its finalizer. The plain dependent is not on the path.
  show: {view: why, object: configmap/foreground}
  do: Release the blocking dependent
  actions:
  - patch: configmap/foreground-blocking
    with: &release '{"metadata": {"finalizers": null}}'
- text: |
    The foreground owner went, although its plain dependent is still held. `blockOwnerDeletion` matters under that policy alone.
  do: Release the others
  actions:
  - {patch: configmap/foreground-plain, with: *release}
  - {patch: configmap/background-blocking, with: *release}
  - {patch: configmap/background-plain, with: *release}
- text: |
    Only the orphans are left. They have finalizers too, but a finalizer does nothing until its object is deleted.
