- name: Role
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
  steps:
  - traits
  - table
  - create: {rules: [{}, {verbs: [get], nonResourceURLs: [/a], resources: [a]}, {verbs: [get], apiGroups: [""], resources: [pods]}]}
- name: ClusterRole
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
  steps:
  - traits
  - table
  - create: {rules: [{verbs: [get], nonResourceURLs: [/a]}]}
  - create: {aggregationRule: {}}
  - create: {metadata.labels: {"a b": c}}
  - create: {aggregationRule.clusterRoleSelectors: [{matchExpressions: [{key: a, operator: Odd}]}]}
- name: RoleBinding
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: r}}
  steps:
  - traits
  - create: {subjects: [{kind: User, name: u}, {kind: User, name: v}, {kind: Group, name: g}, {kind: ServiceAccount, name: s}]}
  - table
  - try: {roleRef.name: other}
  - create: {roleRef: {apiGroup: a, kind: Odd, name: a/b}}
  - create: {subjects: [{}, {kind: User, name: u, apiGroup: a}, {kind: ServiceAccount, name: A, apiGroup: a}]}
- name: ClusterRoleBinding
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: r}}
  steps:
  - traits
  - table
  - create: {roleRef: {kind: Role, name: null}, subjects: [{kind: ServiceAccount, name: s}]}
