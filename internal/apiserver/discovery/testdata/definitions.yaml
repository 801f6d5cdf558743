# Definitions whose discovery documents are recorded in reference.json.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.shop.example.com}
spec:
  group: shop.example.com
  scope: Namespaced
  names: {plural: widgets, singular: widget, kind: Widget, listKind: WidgetList, shortNames: [wd, wdg], categories: [all, stock]}
  versions:
  - {name: v1beta1, served: true, storage: false, schema: &open {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - {name: v1alpha1, served: false, storage: true, schema: *open}
  - name: v1
    served: true
    storage: false
    schema: *open
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.shop.example.com}
spec:
  group: shop.example.com
  scope: Cluster
  names: {plural: gadgets, singular: gadget, kind: Gadget, listKind: GadgetList}
  versions:
  - {name: old, served: true, storage: false, schema: &open {openAPIV3Schema: {type: object}}}
  - {name: v1, served: true, storage: true, schema: *open, subresources: {status: {}}}
  - {name: v2, served: true, storage: false, schema: *open}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: apples.farm.example.com}
spec:
  group: farm.example.com
  scope: Namespaced
  names: {plural: apples, singular: apple, kind: Apple, listKind: AppleList}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ghosts.hidden.example.com}
spec:
  group: hidden.example.com
  scope: Namespaced
  names: {plural: ghosts, singular: ghost, kind: Ghost, listKind: GhostList}
  versions:
  - {name: v1, served: false, storage: true, schema: {openAPIV3Schema: {type: object}}}
