namespace: widgets-system
namePrefix: widgets-
resources:
- ../crd
- ../rbac
- ../webhook
patches:
- target: {kind: Role, name: reader}
  patch: |
    - op: add
      path: /rules/-
      value: {apiGroups: [""], resources: [pods], verbs: [list]}
