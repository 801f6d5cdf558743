apiVersion: v1
items:
- apiVersion: v1
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-24T12:00:00Z"
    finalizers:
    - example.com/hold
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            v:"example.com/hold": {}
      manager: operator
      operation: Update
    name: child
    namespace: shop
    ownerReferences:
    - {apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}
    - {apiVersion: v1, kind: ConfigMap, name: new, uid: new}
    - {apiVersion: v1, kind: Secret, name: hidden, uid: hidden}
    - {apiVersion: metrics.example.com/v1, kind: Meter, name: meter, uid: meter}
    - {apiVersion: example.com/v1, kind: Gadget, name: gadget, uid: gadget}
    uid: child
kinship:
  gaps:
  - cause: forbidden
    kind: Secret
  - cause: discovery-failed
    detail: its server is unavailable
    group: metrics.example.com
    version: v1
  kinds:
  - kind: ConfigMap
    namespaced: true
    resource: configmaps
    shortNames: [cm]
    singular: configmap
    verbs: [delete, get, list, watch]
    versions: [v1]
  - kind: Secret
    namespaced: true
    resource: secrets
    verbs: [delete, get, list, watch]
    versions: [v1]
  listed:
  - kind: ConfigMap
    namespace: shop
  time: "2026-12-25T12:00:00Z"
  unconfirmed:
  - new
  version: 1
kind: List
