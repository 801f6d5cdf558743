- name: MutatingAdmissionPolicy
  object:
    apiVersion: admissionregistration.k8s.io/v1beta1
    kind: MutatingAdmissionPolicy
    spec:
      reinvocationPolicy: Never
      matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [absent.example.com], apiVersions: [v1], resources: [a]}]}
      mutations: [{patchType: JSONPatch, jsonPatch: {expression: '[JSONPatch{op: "remove", path: "/a"}]'}}]
  steps:
  - traits
  - table
  - try: {spec.variables: [{name: a, expression: "1"}], spec.paramKind: {apiVersion: v1, kind: ConfigMap}}
  - create: {spec: null}
  - create: {spec: {reinvocationPolicy: Odd, failurePolicy: Odd, paramKind: {}, variables: [{name: a-b, expression: "("}]}}
  - create: {spec.matchConstraints.resourceRules.0.operations: [DELETE]}
  - create: {spec.matchConstraints.resourceRules.0.operations: ["*"]}
  - create: {spec.matchConstraints.resourceRules.0.operations: [Odd]}
  - create: {spec.matchConstraints: {resourceRules: null, excludeResourceRules: [{operations: [DELETE], apiGroups: [a], apiVersions: [v1], resources: [a]}]}}
  - create: {spec.matchConditions: [{name: a, expression: "1"}, {name: a, expression: "params.a"}]}
  - create: {spec.mutations: [{}, {patchType: Odd}, {patchType: JSONPatch}, {patchType: JSONPatch, jsonPatch: {}, applyConfiguration: {}}]}
  - create: {spec.mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "1"}}, {patchType: JSONPatch, jsonPatch: {expression: "1"}}]}
  - create: {spec.mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{}"}}]}

- name: MutatingAdmissionPolicyBinding
  object: {apiVersion: admissionregistration.k8s.io/v1beta1, kind: MutatingAdmissionPolicyBinding, spec: {policyName: a}}
  steps:
  - traits
  - table
  - try: {spec.paramRef: {name: a, parameterNotFoundAction: Allow}}
  - create: {spec: {policyName: "", paramRef: {}}}
  - create: {spec.paramRef: {name: a}}
  - create: {spec.matchResources.resourceRules: [{operations: [DELETE], apiGroups: [a], apiVersions: [v1], resources: [a]}]}

- name: ClusterTrustBundle
  object:
    apiVersion: certificates.k8s.io/v1beta1
    kind: ClusterTrustBundle
    spec:
      trustBundle: |
        -----BEGIN CERTIFICATE-----
        MIIBLDCB36ADAgECAhQOxkuqyc14v4AfFF4oHOvoO74c9jAFBgMrZXAwDDEKMAgG
        A1UEAwwBYTAeFw0yNjEyMzEwNDI1NTVaFw0yNzAxMDEwNDI1NTVaMAwxCjAIBgNV
        BAMMAWEwKjAFBgMrZXADIQBxFjKUdlecVBI6XmRAVdGmrP1OgkBtVfRHl3WDPd6k
        TqNTMFEwHQYDVR0OBBYEFFHTy5R9iJYyxaueDhoaBlM+9ZPZMB8GA1UdIwQYMBaA
        FFHTy5R9iJYyxaueDhoaBlM+9ZPZMA8GA1UdEwEB/wQFMAMBAf8wBQYDK2VwA0EA
        t4kHZU2VEOZmxy+i5fwzS/oXLFTkJkY42+f1o+MJtSo4jq+lunTsR0vWWmqo1u9V
        MIU5UImrY99bY/j/sVxdBA==
        -----END CERTIFICATE-----
  steps:
  - traits
  - table
  - try: {spec.signerName: example.com/a}
  - try: {spec.trustBundle: ""}
  - create: {spec.signerName: a}
  - create: {metadata.name: "example.com:a:b", spec.signerName: example.com/a}
  - select: spec.signerName=example.com/a spec.signerName=
