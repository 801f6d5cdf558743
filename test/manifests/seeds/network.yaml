{apiVersion: v1, kind: Service, metadata: {name: plain, annotations: {a: b}}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
apiVersion: v1
kind: Service
metadata: {name: fixed}
spec:
  clusterIP: 10.96.0.30
  clusterIPs: [10.96.0.30]
  ipFamilies: [IPv4]
  ipFamilyPolicy: PreferDualStack
  externalIPs: [192.0.2.1]
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}
  trafficDistribution: PreferClose
  ports: [{name: http, port: 80, targetPort: http, appProtocol: http}, {name: dns, port: 53, protocol: UDP}]
---
{apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None, selector: {app: web}, publishNotReadyAddresses: true}}
---
{apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: example.com}}
---
{apiVersion: v1, kind: Service, metadata: {name: nodes}, spec: {type: NodePort, ports: [{name: a, port: 80, nodePort: 30010}, {name: b, port: 80, protocol: UDP}]}}
---
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec:
  {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30020, loadBalancerClass: example.com/a, loadBalancerSourceRanges: [192.0.2.0/24],
  allocateLoadBalancerNodePorts: true, ports: [{port: 443}]}
status:
  loadBalancer: {ingress: [{ip: 192.0.2.1, ipMode: VIP, ports: [{port: 443, protocol: TCP}]}, {hostname: example.com}]}
  conditions: [{type: Ready, status: "True", reason: Up, message: "", lastTransitionTime: "2019-01-01T00:00:00Z"}]
---
apiVersion: v1
kind: Endpoints
metadata: {name: web}
subsets:
- addresses: [{ip: 192.0.2.1, hostname: a, nodeName: far, targetRef: {kind: Pod, name: a}}]
  notReadyAddresses: [{ip: 192.0.2.2}]
  ports: [{name: http, port: 80, appProtocol: http}, {name: dns, port: 53, protocol: UDP}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web}
addressType: IPv4
ports: [{name: http, port: 80, appProtocol: http}]
endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}, hostname: a, nodeName: far, zone: a, hints: {forZones: [{name: a}], forNodes: [{name: far}]}}]
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: six}, addressType: IPv6, endpoints: [{addresses: ["2001:db8::1"]}]}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: named}, addressType: FQDN, endpoints: [{addresses: [example.com]}], ports: [{}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, annotations: {a: b}}
spec:
  ingressClassName: manifests
  tls: [{hosts: [example.com], secretName: keys}]
  rules:
  - {host: example.com, http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
  - {host: "*.example.com", http: {paths: [{pathType: ImplementationSpecific, backend: {resource: {apiGroup: example.com, kind: Bucket, name: a}}}]}}
status: {loadBalancer: {ingress: [{ip: 192.0.2.1, hostname: example.com, ports: [{port: 80, protocol: TCP}]}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: fallback}, spec: {defaultBackend: {service: {name: web, port: {name: http}}}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: edge}
spec: {controller: example.com/edge, parameters: {apiGroup: example.com, kind: Settings, name: a, scope: Namespace, namespace: default}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {matchLabels: {app: web}}
  ingress: [{from: [{podSelector: {}, namespaceSelector: {matchExpressions: [{key: tier, operator: Exists}]}}], ports: [{port: http}]}]
  egress: [{to: [{ipBlock: {cidr: 192.0.2.0/24, except: [192.0.2.0/26]}}], ports: [{port: 80, endPort: 90, protocol: UDP}]}]
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}, policyTypes: [Ingress, Egress]}}
---
{apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 198.51.100.1}, spec: {parentRef: {group: example.com, resource: gateways, namespace: default, name: a}}}
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: more}
spec: {cidrs: [203.0.113.0/24]}
status: {conditions: [{type: Ready, status: "True", reason: Up, message: "", lastTransitionTime: "2019-01-01T00:00:00Z"}]}
