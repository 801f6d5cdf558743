# Every rule names a group that does not exist, so that nothing is ever called or refused.
- name: ValidatingWebhookConfiguration
  object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    webhooks:
    - {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: absent, name: absent}}, rules: [{operations: [CREATE], apiGroups: [absent.example.com], apiVersions: [v1], resources: [a]}]}
  steps:
  - traits
  - table
  - try: {webhooks.0.timeoutSeconds: 1}
  - create: {webhooks: [{}]}
  - create: {webhooks: [{name: a}, {name: a}]}
  - create: {webhooks.0: {sideEffects: Some, failurePolicy: Odd, matchPolicy: Odd, timeoutSeconds: 31, admissionReviewVersions: [v2, v2, "1"], objectSelector: {matchLabels: {"a b": c}}}}
  - create: {webhooks.0.clientConfig.service: {name: "", path: a, port: 0}}
  - create: {webhooks.0.clientConfig: {service: null, url: "http://127.0.0.1/?a"}}
  - create: {webhooks.0.rules: [{}, {operations: ["*", Odd], apiGroups: ["*", a], apiVersions: ["*", ""], resources: ["*/*", a/*, a/b, ""], scope: Odd}]}
  - create: {webhooks.0.rules.0.resources: ["*", a]}
  - create: {webhooks.0.matchConditions: [{}, {name: a, expression: "1"}, {name: a, expression: "params.a"}]}
  - create: {webhooks.0.matchConditions: [{name: a, expression: "object.a == request.name"}]}
- name: MutatingWebhookConfiguration
  object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    webhooks:
    - {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: absent, name: absent}}}
  steps:
  - traits
  - table
  - create: {webhooks.0.reinvocationPolicy: Odd}
  - create: {webhooks.0.clientConfig.caBundle: YQ==}
- name: ValidatingAdmissionPolicy
  object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    spec:
      matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [absent.example.com], apiVersions: [v1], resources: [a]}]}
      validations: [{expression: "true"}]
  steps:
  - traits
  - table
  - try: {spec.variables: [{name: a, expression: "1"}], spec.validations.0.expression: variables.a == 1}
  - try status: {status.observedGeneration: 1, metadata.labels.a: b}
  - create: {spec: null}
  - create: {spec: {paramKind: {}, matchConstraints: {resourceRules: null}, variables: [{name: a-b, expression: "("}]}}
  - create: {spec.validations: [{}, {expression: "1", messageExpression: "1", message: "a\nb", reason: Odd}], spec.auditAnnotations: [{key: "a b", valueExpression: "1"}]}
- name: ValidatingAdmissionPolicyBinding
  object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, spec: {policyName: absent, validationActions: [Deny]}}
  steps:
  - traits
  - patch: {spec: {matchResources: {}, paramRef: {name: a, parameterNotFoundAction: Deny}}}
  - table
  - create: {spec: {policyName: null, validationActions: null, paramRef: {}}}
  - create: {spec: {validationActions: [Deny, Warn, Odd, Odd], paramRef: {name: a, selector: {}, parameterNotFoundAction: Odd}}}
