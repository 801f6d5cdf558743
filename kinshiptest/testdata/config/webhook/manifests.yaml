apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: validating-webhook-configuration}
webhooks:
- name: secrets.example.com
  clientConfig:
    service: {namespace: system, name: webhook-service, path: /refuse}
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}
  admissionReviewVersions: [v1]
  sideEffects: None
