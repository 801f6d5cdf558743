---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mutating-webhook-configuration
webhooks:
- name: mutate.sites.example.kinship.dev
  clientConfig:
    service: {name: webhook-service, namespace: system, path: /mutate-example-kinship-dev-v1-site}
  rules:
  - {apiGroups: [example.kinship.dev], apiVersions: [v1], resources: [sites], operations: [CREATE, UPDATE]}
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: validating-webhook-configuration
webhooks:
- name: validate.sites.example.kinship.dev
  clientConfig:
    service: {name: webhook-service, namespace: system, path: /validate-example-kinship-dev-v1-site}
  rules:
  - {apiGroups: [example.kinship.dev], apiVersions: [v1], resources: [sites], operations: [CREATE, UPDATE]}
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
