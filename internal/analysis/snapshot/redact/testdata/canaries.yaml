apiVersion: v1
kind: List
kinship:
  version: 1
  gaps:
  - {group: example.com, kind: Database, cause: failed, detail: 'conversion webhook for example.com/v1, Kind=Database failed: Post "https://a:CANARY-gap@b"'}
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: operator, namespace: shop, annotations: {kubernetes.io/change-cause: CANARY-cause, argocd.argoproj.io/new: CANARY-domain}}
  spec:
    replicas: CANARY-mistyped
    pasword: CANARY-unknown
    template:
      metadata: {annotations: {checksum/config: CANARY-checksum}, creationTimestamp: CANARY-time}
      spec:
        containers:
        - name: a
          command: [/CANARY-folder/orders-operator, CANARY-command]
          env: [{name: PIN, value: 424242}]
          resources: {limits: {cpu: CANARY-quantity}}
        - {name: b, command: [CANARY-program]}
- apiVersion: batch/v1beta1
  kind: CronJob
  metadata: {name: retired, namespace: shop}
  spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: a, args: [CANARY-retired]}]}}}}}
- apiVersion: apps/v1
  kind: ControllerRevision
  metadata: {name: db-1, namespace: shop}
  data: {spec: {template: {$patch: replace, spec: {containers: [{name: a, env: [{name: A, value: CANARY-revision}]}]}}}}
- apiVersion: v1
  kind: Secret
  metadata: {name: login, namespace: vault}
  data: {password: CANARY-secret}
- apiVersion: example.com/v1
  kind: Database
  metadata:
    name: orders
    namespace: shop
    finalizers: [example.com/drop]
    managedFields: [{manager: orders-operator, fieldsV1: {'f:metadata': {'f:finalizers': {'v:"example.com/drop"': {}}}}}]
    annotations: {example.com/protect: always, example.com/dsn: CANARY-annotation}
  password: CANARY-top
  spec:
    name: CANARY-name
    pin: 424242
    users: {CANARY-key: admin}
    clientSecret: CANARY-inline
    serviceAccount: '{"private_key": "CANARY-cloud"}'
    passwordSecretRef: {name: login, namespace: vault, key: CANARY-sibling}
    otherSecretRef: {name: CANARY-absent, namespace: CANARY-elsewhere}
    deletionProtection: true
    tier: gold
    region: north
    plan: CANARY-named
    replicas: {of: CANARY-nested}
  status:
    dsn: CANARY-status
    phase: cannot log in with CANARY-phase
    conditions: [{type: Ready, status: "False", reason: 'dial CANARY-reason', message: CANARY-message, extra: CANARY-extra}]
- apiVersion: example.com/v1
  kind: Pod
  metadata: {name: not-built-in, namespace: shop}
  spec: {nodeName: CANARY-namesake}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: databases.example.com}
  spec:
    group: example.com
    names: {kind: Database, plural: databases}
    conversion: {strategy: Webhook, webhook: {clientConfig: {url: 'https://CANARY-host:123/x@example.com', caBundle: CANARY-bundle}}}
    versions: [{name: v1, served: true, selectableFields: [{jsonPath: .spec.region}],
      schema: {openAPIV3Schema: {default: CANARY-default, example: CANARY-example}}}]
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata: {name: shop, namespace: argocd}
  spec:
    destination: {server: 'https://a:CANARY-destination@kubernetes.default.svc'}
    source: {repoURL: 'https://CANARY-repo@example.com', helm: {valuesObject: {name: CANARY-values}}}
  status: {resources: [{kind: Pod, name: a, health: {message: CANARY-health}}], history: [{source: {helm: {values: CANARY-history}}}]}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: guard}
  webhooks:
  - name: guard.example.com
    clientConfig: {url: 'https://a:CANARY-user@hooks.example.com:8443/CANARY-path?token=CANARY-query#CANARY-fragment'}
    matchConditions:
    - {name: protected, expression: "oldObject.spec.deletionProtection && oldObject.spec.tier == 'gold' && has(oldObject.spec.plan)"}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: guard}
  spec:
    paramKind: {apiVersion: v1, kind: ConfigMap}
    validations:
    - {expression: "oldObject.metadata.annotations['example.com/protect'] != 'always' && int(params.data.limit) > 0"}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: guard}
  spec: {policyName: guard, paramRef: {namespace: shop, name: limits}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: shop}, data: {limit: "5", token: CANARY-unread}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: shop}, data: {limit: CANARY-noparam}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicy
  metadata: {name: inject}
  spec:
    variables: [{name: token, expression: "'CANARY-variable'"}]
    mutations: [{applyConfiguration: {expression: "Object{data: {'a': 'CANARY-mutation'}}"}}]
- {apiVersion: v1, kind: Event, metadata: {name: probe, namespace: shop}, reason: 'dial CANARY-event', message: 'Readiness probe failed: bad password CANARY-probe'}
- apiVersion: v1
  kind: Namespace
  metadata: {name: shop}
  status:
    conditions:
    - message: >-
        Discovery failed for some groups, 2 failing: unable to retrieve the complete list of server APIs: a.example.com/v1:
        Get "https://b?token=CANARY-discovery", b.example.com/v1beta1: stale GroupVersion discovery: b.example.com/v1beta1
- apiVersion: v1
  kind: Pod
  metadata:
    name: misshapen
    namespace: shop
    labels: {dsn: 'postgres://a:CANARY-label@db', token=CANARY-labelkey: ''}
    annotations: {token=CANARY-annotationkey: ''}
  spec:
    nodeSelector: {login: 'a:CANARY-selector'}
    containers:
    - {name: a, image: 'a:CANARY-image@example.com:5000/app', env: [{name: PASSWORD=CANARY-envname}]}
    - {name: b, image: 'https://example.com/app?token=CANARY-imagequery'}
    - {name: c, image: 'example.com:5000/app:1@sha256:0123456789abcdef0123456789abcdef'}
    volumes:
    - {name: a, image: {reference: 'a:CANARY-reference@example.com/app'}}
    - {name: b, nfs: {path: 'smb://a:CANARY-share@files'}}
  status: {containerStatuses: [{name: a, image: 'a:CANARY-statusimage@example.com/app'}]}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: typo, namespace: shop}, data: {password=CANARY-datakey: ''}}
- apiVersion: example.com/v1
  kind: Database
  metadata: {name: misshapen, namespace: shop}
  spec: {region: 'postgres://a:CANARY-selectable@db'}
  status: {conditions: [{type: 'postgres://a:CANARY-type@db'}]}
