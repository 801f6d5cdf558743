# An admission policy refuses to let a namespace's content be deleted.
configmap kept "labels: {keep: forever}"
create "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: $NS}, spec: {
  validations: [{expression: 'false'}], matchConstraints: {objectSelector: {matchLabels: {keep: forever}},
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [DELETE], resources: [configmaps]}]}}}"
create "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: $NS}, spec: {
  policyName: $NS, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}}}"
refused delete configmap/kept
condemn "namespace/$NS"
follow "namespace/$NS" "policy-refuses:denying ValidatingAdmissionPolicyBinding//$NS"
