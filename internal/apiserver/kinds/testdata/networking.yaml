- name: Ingress
  object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: {service: {name: s, port: {number: 80}}}}}
  steps:
  - traits
  - table
  - patch: {spec: {ingressClassName: c, tls: [{}], rules: [{host: a}, {}, {host: b}, {host: "*.c"}, {host: d}]}}
  - patch status: {status.loadBalancer.ingress: [{hostname: b}, {ip: 1.2.3.4}]}
  - table
  - try status: {status.loadBalancer.ingress: [{hostname: 1.2.3.4}, {ip: odd}]}
  - create: {spec: null}
  - create: {metadata.annotations: {kubernetes.io/ingress.class: a}}
  - create: {metadata.annotations: {kubernetes.io/ingress.class: a}, spec.ingressClassName: B}
  - create: {spec.defaultBackend.service: null}
  - create: {spec.defaultBackend.service: {name: 1a, port: null}}
  - create: {spec.defaultBackend.service.port.name: a}
  - create: {spec.defaultBackend.service.port.number: 70000}
  - create: {spec.defaultBackend.resource: {kind: A, name: b}}
  - create: {spec.defaultBackend: {service: null, resource: {apiGroup: A, name: a/b}}}
  - create: {spec.tls: [{hosts: ["a.*", A], secretName: A}], spec.rules: [{host: 1.2.3.4, http: {}}, {host: "*"}]}
  - create: {spec.rules: [{http: {paths: [{}, {pathType: Odd}, {pathType: Prefix}, {pathType: Exact, path: /a//b}, {pathType: ImplementationSpecific, path: a}]}}]}
- name: IngressClass
  object: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a}}
  steps:
  - traits
  - patch: {spec.parameters: {apiGroup: a.b, kind: C, name: d}}
  - table
  - try: {spec.controller: example.com/b}
  - create: {spec.controller: a, spec.parameters: {scope: Namespace}}
  - create: {spec.controller: null, spec.parameters: {kind: A, name: b, namespace: c}}
- name: NetworkPolicy
  object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}
  steps:
  - traits
  - table
  - try: {spec.podSelector.matchLabels.a: b}
  - create: {spec.egress: [{ports: [{port: 1}], to: [{podSelector: {}}]}]}
  - create: {spec.egress: [{to: [{ipBlock: {cidr: 1.2.3.4/8}}]}]}
  - create: {spec.policyTypes: [Odd], spec.podSelector.matchLabels: {"a b": c}}
  - create: {spec.policyTypes: [Ingress, Egress, Ingress]}
  - create: {spec.ingress: [{ports: [{protocol: Odd, port: 0}, {endPort: 1}, {port: A_, endPort: 1}, {port: 2, endPort: 1}]}]}
  - create: {spec.ingress: [{from: [{}, {podSelector: {}, ipBlock: {}}, {ipBlock: {cidr: odd}}, {ipBlock: {cidr: 1.0.0.0/8, except: [odd, 1.0.0.0/8, 2.0.0.0/16]}}]}]}
- name: IPAddress
  object: {apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 192.0.2.1}, spec: {parentRef: {group: a.b, resource: c, namespace: d, name: e}}}
  steps:
  - traits
  - table
  - try: {spec.parentRef.name: f}
  - create: {spec: null}
  - create: {spec.parentRef: {group: A, resource: null, name: a/b}}
- name: ServiceCIDR
  object: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, spec: {cidrs: [192.0.2.0/24]}}
  steps:
  - traits
  - table
  - try: {spec.cidrs: [192.0.2.0/25]}
  - try: {spec.cidrs.1: "fd00::/112"}
  - create: {spec: null}
  - create: {spec.cidrs: [192.0.2.1/24]}
