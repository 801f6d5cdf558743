apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
rules:
- apiGroups: [example.kinship.dev]
  resources: [sites]
  verbs: [get, list, watch, update]
# OwnerReferencesPermissionEnforcement asks for the second, to set blockOwnerDeletion.
- apiGroups: [example.kinship.dev]
  resources: [sites/status, sites/finalizers]
  verbs: [update]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list, watch, create, update]
- apiGroups: [""]
  resources: [services]
  verbs: [list, watch, create, update]
