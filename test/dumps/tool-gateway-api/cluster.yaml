apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata: {name: edge, uid: namespace-edge}
  spec:
    finalizers: [kubernetes]
- apiVersion: gateway.networking.k8s.io/v1
  kind: GatewayClass
  metadata:
    name: public
    uid: gatewayclass-public
    finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]
- apiVersion: gateway.networking.k8s.io/v1
  kind: GatewayClass
  metadata:
    name: unused
    uid: gatewayclass-unused
    finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]
- apiVersion: gateway.networking.k8s.io/v1
  kind: GatewayClass
  metadata:
    name: old
    uid: gatewayclass-old
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: {name: front, namespace: edge, uid: gateway-front}
  spec: {gatewayClassName: public}
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: {name: back, namespace: edge, uid: gateway-back}
  spec: {gatewayClassName: old}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gatewayclasses.gateway.networking.k8s.io, uid: customresourcedefinition-gatewayclasses.gateway.networking.k8s.io}
  spec:
    group: gateway.networking.k8s.io
    names: {kind: GatewayClass, plural: gatewayclasses}
    scope: Cluster
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gateways.gateway.networking.k8s.io, uid: customresourcedefinition-gateways.gateway.networking.k8s.io}
  spec:
    group: gateway.networking.k8s.io
    names: {kind: Gateway, plural: gateways}
    scope: Namespaced
    versions:
    - {name: v1, served: true, storage: true}
