apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: system-rolebinding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: system-role}
subjects:
- {kind: ServiceAccount, name: controller-manager, namespace: system}
