- name: Namespace
  object: {apiVersion: v1, kind: Namespace}
  steps:
  - traits
  - table
  - select: status.phase=Active status.phase=Terminating name=x metadata.namespace=a spec.finalizers=a
  - create: {spec.finalizers: [example.com/a], status.phase: Terminating, metadata.labels: {kubernetes.io/metadata.name: other}}
  - create: {spec.finalizers: [kubernetes, example.com/a]}
  - create: {spec.finalizers: [bare]}
  - create: {spec.finalizers: [a/b/c]}
  - create: {metadata.labels: {pod-security.kubernetes.io/enforce: odd}}
  - create: {metadata.labels: {pod-security.kubernetes.io/warn-version: odd}}
  - create: {metadata.labels: {pod-security.kubernetes.io/odd: baseline}}
  - create: {metadata.labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.30}}
  - try: {spec.finalizers: null}
  - try: {metadata.labels: null}
  - try status: {status.phase: Terminating}
  - try status: {status.phase: null}
  - try status: {status.conditions: [{type: Odd, status: Maybe}], spec.finalizers: [], metadata.labels.a: b}
  - update finalize: {spec.finalizers: [bare]}
  - update finalize: {spec.finalizers: [example.com/a], status.phase: Terminating}
  - delete
  - try status: {status.phase: Active}
  - table
- name: ConfigMap
  object: {apiVersion: v1, kind: ConfigMap, data: {a: b}}
  steps:
  - traits
  - create: {data: {a/b: c, ..: d, A_b.c-d: e}}
  - create: {binaryData: {a: YQ==, "b c": YQ==}}
  - create: {data.a: <a*1048577>}
  - create: {data.a: <a*1048576>}
  - create: {binaryData.b: YQ==, immutable: true}
  - try: {data.a: b, binaryData.b: YQ==}
  - table
  - try: {data.a: c, binaryData: null, immutable: null}
  - try: {metadata.labels.a: b}
- name: Secret
  object: {apiVersion: v1, kind: Secret}
  steps:
  - traits
  - create: {data: {a: YQ==, b: YQ==}, stringData: {b: c, d: ""}}
  - table
  - select: type=Opaque type=other
  - try: {stringData.a: z}
  - try: {type: example.com/other}
  - patch: {immutable: true}
  - try: {stringData.a: z, immutable: false}
  - create: {stringData: {a/b: c}}
  - create: {stringData.a: <a*1048577>}
  - create: {type: kubernetes.io/service-account-token}
  - create: {type: kubernetes.io/dockercfg}
  - create: {type: kubernetes.io/dockercfg, stringData: {.dockercfg: "[]"}}
  - create: {type: kubernetes.io/dockerconfigjson}
  - create: {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: ""}}
  - create: {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}
  - create: {type: kubernetes.io/basic-auth}
  - create: {type: kubernetes.io/basic-auth, stringData: {username: ""}}
  - create: {type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: ""}}
  - create: {type: kubernetes.io/tls}
  - create: {type: kubernetes.io/tls, stringData: {tls.crt: "", tls.key: ""}}
  - create: {type: bootstrap.kubernetes.io/token}
  - create: {type: "any thing"}
- name: ServiceAccount
  object: {apiVersion: v1, kind: ServiceAccount}
  steps:
  - traits
  - create: {secrets: [{name: a, namespace: b, kind: Secret}, {}], imagePullSecrets: [{name: "a b"}]}
  - table
  - try: {secrets.0.uid: a}
  - create: {metadata.annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}
  - try: {metadata.labels.a: b}
- name: Lease
  object: {apiVersion: coordination.k8s.io/v1, kind: Lease}
  steps:
  - traits
  - table
  - create: {spec: {leaseDurationSeconds: 0, leaseTransitions: -1}}
  - create: {spec: {holderIdentity: me, strategy: OldestEmulationVersion, preferredHolder: you}}
  - table
  - try: {spec.strategy: Odd}
