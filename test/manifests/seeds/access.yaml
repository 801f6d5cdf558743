{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [pods], resourceNames: [web], verbs: [get]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "example:reader"}
rules: [{apiGroups: [apps], resources: ["*"], verbs: [list]}, {nonResourceURLs: [/healthz], verbs: [get]}]
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: gathered}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {app: web}}]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers}
roleRef: {kind: Role, name: absent}
subjects: [{kind: ServiceAccount, name: robot}, {kind: User, name: ann}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: readers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: absent}
subjects: [{kind: ServiceAccount, name: robot, namespace: default}, {kind: Group, name: team}]
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: client}
spec:
  signerName: example.com/clients
  usages: [client auth, digital signature]
  expirationSeconds: 600
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIY01JR0NBZ0VBTUNBeER6QU5CZ05WQkFNTUJtTnNhV1Z1ZERFTk1Bc0dBMVVFQ2d3RWRHVmhiVEJaTUJNRwpCeXFHU000OUFnRUdDQ3FHU000OUF3RUhBMElBQklnS1lNR2NvbUNXV3dFaXFpNDBpRksyMTloZWNHdXczVUpBCmlwMnBqSWZXMllnc2UrTUFCS2wxT1pjenlDZTJBam5EN0dFcW1VS3RWWjZCT2EzamxpbWdBREFLQmdncWhrak8KUFFRREFnTkpBREJHQWlFQXZJV2R0M2dmU3YrOGNodTNTSnZMWUJVZmFHUEVLNnBYY0ViQ2Q0R2NGOXdDSVFEVwpUTjlMN1ZFM0hYalZ2MmRCVWQ3SXROU1dRRm5Dc3B3M3V0ajByWG5BV3c9PQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K
---
{apiVersion: authentication.k8s.io/v1, kind: TokenReview, spec: {token: none, audiences: [a]}}
---
{apiVersion: authentication.k8s.io/v1, kind: SelfSubjectReview}
---
apiVersion: authorization.k8s.io/v1
kind: SubjectAccessReview
spec:
  user: ann
  groups: [team]
  resourceAttributes:
    {verb: list, resource: pods, namespace: default, labelSelector: {requirements: [{key: app, operator: In, values: [web]}]}, fieldSelector: {rawSelector: a=b}}
---
{apiVersion: authorization.k8s.io/v1, kind: LocalSubjectAccessReview, spec: {user: ann, resourceAttributes: {verb: get, resource: pods, namespace: manifests}}}
---
{apiVersion: authorization.k8s.io/v1, kind: SelfSubjectAccessReview, spec: {nonResourceAttributes: {verb: get, path: /healthz}}}
---
{apiVersion: authorization.k8s.io/v1, kind: SelfSubjectRulesReview, spec: {namespace: manifests}}
