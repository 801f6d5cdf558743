- name: Endpoints
  object: {apiVersion: v1, kind: Endpoints}
  steps:
  - traits
  - table
  - create: {subsets: [{addresses: [{ip: 10.0.0.2}, {ip: 10.0.0.1}], ports: [{name: b, port: 2}, {name: a, port: 1}]}, {addresses: [{ip: 10.0.0.3}]}]}
  - table
  - create: {subsets: [{notReadyAddresses: [{ip: 10.0.0.2}]}]}
  - table
  - create: {subsets: [{}, {addresses: [{ip: odd, hostname: A, nodeName: A}], notReadyAddresses: [{ip: 127.0.0.1}], ports: [{port: 0}, {name: A, port: 1, protocol: Odd}]}]}
- name: EndpointSlice
  object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4}
  steps:
  - traits
  - table
  - try: {addressType: IPv6}
  - try: {metadata.labels.a: b}
  - try: {metadata.annotations.a: b}
  - patch: {ports: [{port: 1}, {name: a}], endpoints: [{addresses: [10.0.0.1, 10.0.0.2], deprecatedTopology: {a: b}}, {addresses: [10.0.0.3, 10.0.0.4]}]}
  - table
  - create: {addressType: null}
  - create: {addressType: FQDN, endpoints: [{addresses: [a.example.com]}]}
  - create: {addressType: FQDN, endpoints: [{addresses: [a]}]}
  - create: {endpoints: [{}, {addresses: [odd, "fd00::1", 127.0.0.1], hostname: A, nodeName: A, hints: {forZones: [{name: "a b"}, {name: "a b"}]}}]}
  - create: {ports: [{}, {}, {name: A, protocol: Odd, appProtocol: "a b", port: 70000}]}
