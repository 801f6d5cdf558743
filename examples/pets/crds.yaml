apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: people.pets.example.com
spec:
  group: pets.example.com
  scope: Namespaced
  names: {plural: people, singular: person, kind: Person}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pets.pets.example.com
spec:
  group: pets.example.com
  scope: Namespaced
  names: {plural: pets, singular: pet, kind: Pet}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object}
    additionalPrinterColumns:
    - {name: Owner, type: string, jsonPath: ".metadata.ownerReferences[0].name"}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
