# What a saved folder is filled with. A reference's UID is looked up. The Kennel "closing" is then deleted in the
# foreground, and the finalizer of the Secret "held" holds that up.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kennels.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: kennels, kind: Kennel}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              places: {type: integer, default: 4}
---
apiVersion: example.com/v1
kind: Kennel
metadata: {name: open, namespace: default}
spec: {places: 12}
---
apiVersion: example.com/v1
kind: Kennel
metadata: {name: closing, namespace: default}
spec: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: default
  ownerReferences: [{apiVersion: example.com/v1, kind: Kennel, name: open}]
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec:
  type: NodePort
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: between
  namespace: default
  ownerReferences: [{apiVersion: example.com/v1, kind: Kennel, name: closing, blockOwnerDeletion: true}]
data: {greeting: "grüß dich"}
---
apiVersion: v1
kind: Secret
metadata:
  name: held
  namespace: default
  finalizers: [example.com/hold]
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: between, blockOwnerDeletion: true}]
stringData: {word: open sesame}
