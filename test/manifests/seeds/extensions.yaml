# Webhook configurations, policy bindings and definitions with a webhook are never stored.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: defaults}
webhooks:
- name: defaults.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  reinvocationPolicy: IfNeeded
  clientConfig: {service: {namespace: absent, name: absent, path: /mutate}, caBundle: YQ==}
  rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments, deployments/scale], operations: [CREATE, UPDATE]}]
  objectSelector: {matchLabels: {app: web}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: checks}
webhooks:
- name: checks.example.com
  admissionReviewVersions: [v1, v1beta1]
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  clientConfig: {url: "https://127.0.0.1:1/validate"}
  rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"], scope: Namespaced}]
  matchConditions: [{name: named, expression: "object.metadata.name != 'a'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: small}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE], resourceNames: [web]}]
  matchConditions: [{name: all, expression: "true"}]
  variables: [{name: count, expression: object.spec.replicas}]
  validations: [{expression: "variables.count < 5", message: Too many., messageExpression: "'Too many.'", reason: Invalid}]
  auditAnnotations: [{key: count, valueExpression: string(variables.count)}]
status: {typeChecking: {expressionWarnings: [{fieldRef: spec.a, warning: a}]}, conditions: [{type: Ready, status: "True", reason: Up, message: "", lastTransitionTime: "2019-01-01T00:00:00Z"}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: small}
spec:
  policyName: absent
  validationActions: [Deny, Audit]
  paramRef: {name: settings, namespace: default, parameterNotFoundAction: Deny}
  matchResources: {namespaceSelector: {matchLabels: {tier: a}}, excludeResourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pets.seeds.example.com}
spec:
  group: seeds.example.com
  scope: Namespaced
  names: {kind: Pet, plural: pets, shortNames: [pt], categories: [animals]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}, scale: {specReplicasPath: .spec.legs, statusReplicasPath: .status.legs}}
    additionalPrinterColumns: [{name: Legs, type: integer, jsonPath: .spec.legs}]
    selectableFields: [{jsonPath: .spec.name}]
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [name]
            x-kubernetes-validations: [{rule: self.legs < 9, message: Too many.}]
            properties:
              name: {type: string, maxLength: 20}
              legs: {type: integer, default: 4}
              toys: {type: array, items: {type: string}, x-kubernetes-list-type: set}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: parks.seeds.example.com}
spec:
  group: seeds.example.com
  scope: Cluster
  names: {kind: Park, plural: parks}
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: absent, name: absent}}}}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - {name: v1beta1, served: true, storage: false, deprecated: true, deprecationWarning: Use v1., schema: {openAPIV3Schema: {type: object}}}
---
apiVersion: manifests.example.com/v1
kind: Site
metadata: {name: shop}
spec:
  {host: example.com, limit: 3, ratio: 0.5, port: http, tags: [a], labels: {a: b}, routes: [{name: a}], extra: {a: [1]},
  child: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}
status: {replicas: 1, phase: Up}
---
{apiVersion: manifests.example.com/v1, kind: Region, metadata: {name: north}, spec: {zones: [a, b]}}
