# What the seeds refer to. Both servers store these, and nothing acts on them.
{apiVersion: v1, kind: Namespace, metadata: {name: manifests}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: manifests}, imagePullSecrets: [{name: registry}]}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: manifests}, value: 100}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: manifests}, handler: sandbox, overhead: {podFixed: {cpu: 100m}}, scheduling: {nodeSelector: {tier: sandbox}, tolerations: [{key: sandbox, operator: Exists}]}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: manifests}, provisioner: example.com/none, allowVolumeExpansion: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sites.manifests.example.com}
spec:
  group: manifests.example.com
  scope: Namespaced
  names: {kind: Site, plural: sites}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [host]
            x-kubernetes-validations: [{rule: "!has(self.limit) || self.replicas <= self.limit", fieldPath: .replicas}]
            properties:
              host: {type: string, maxLength: 63, pattern: '^[a-z.]+$', x-kubernetes-validations: [{rule: self == oldSelf}]}
              replicas: {type: integer, format: int32, default: 1}
              limit: {type: integer, minimum: 1, maximum: 100}
              ratio: {type: number, minimum: 0, exclusiveMinimum: true}
              tier: {type: string, enum: [Free, Paid], default: Free}
              note: {type: string, nullable: true}
              since: {type: string, format: date-time}
              ip: {type: string, format: ipv4}
              port: {x-kubernetes-int-or-string: true}
              tags: {type: array, maxItems: 8, items: {type: string}, x-kubernetes-list-type: set}
              labels: {type: object, maxProperties: 2, additionalProperties: {type: string}}
              routes:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: integer, default: 10}}}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
              child: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
          status: {type: object, properties: {replicas: {type: integer}, phase: {type: string, enum: [Up, Down]}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: regions.manifests.example.com}
spec:
  group: manifests.example.com
  scope: Cluster
  names: {kind: Region, plural: regions}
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
            default: {}
            properties:
              zones: {type: array, minItems: 1, items: {type: string, minLength: 1}, default: [a]}
              open: {type: boolean, default: true}
              key: {type: string, format: byte}
          status: {type: object, properties: {size: {type: integer}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: unbound}, spec: {schedulerName: nobody, containers: [{name: app, image: app}]}}
