- name: CertificateSigningRequest
  object:
    apiVersion: certificates.k8s.io/v1
    kind: CertificateSigningRequest
    spec:
      signerName: example.com/a
      usages: [client auth]
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXd3QllUQXFNQVVHQXl0bGNBTWhBTEdzN1RoVG9Nd2V1RjhHOXc0RgoyWkRHM09MamdYNk5BM28yL3lteVB6N3ZvQUF3QlFZREsyVndBMEVBWmZTcmdJZ1ZkOXFhdUxVUUlLWEJJYjdNCk9iUWJGRHZVNnNlU0JpNWFMV2pmUWxScEtjYk9wWXV4Mk03VmU0M1Y2OSsvejFDdlZleWMyTXdMbW8rOURBPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
  steps:
  - traits
  - select: spec.signerName=example.com/a
  - try: {spec.signerName: example.com/b}
  - try status: {status.conditions: [{type: Approved, status: "True"}]}
  - try status: {status.certificate: YQ==}
  - try approval: {status.conditions: [{type: Approved, status: "False"}, {type: Denied, status: "True"}, {}]}
  - patch approval: {status.conditions: [{type: Approved, status: "True"}]}
  - try approval: {status.conditions: null}
  - create: {spec: {request: YQ==, signerName: a, usages: [odd, odd], expirationSeconds: 1}}
  - create: {spec: {signerName: a/B, usages: null}}
