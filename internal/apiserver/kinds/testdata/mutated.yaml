# One case of each kind of fault that test/manifests has found.
- name: Second volume sources, and fields that are empty but present
  object: {apiVersion: v1, kind: PodTemplate, template: {spec: {containers: [{name: c, image: "a:1"}]}}}
  steps:
  - create: {template.spec.volumes: [{name: a, configMap: {name: a}, rbd: {monitors: [a], image: a}}, {name: b, secret: {secretName: a}, downwardAPI: {}}, {name: c, persistentVolumeClaim: {claimName: a}, glusterfs: {}}, {name: d, projected: {}, scaleIO: {}}, {name: e, fc: {}, cinder: {}}]}
  - create: {template.spec.volumes: [{name: a, ephemeral: {volumeClaimTemplate: {metadata: {finalizers: [], selfLink: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}}}}]}
  - create: {template.spec.ephemeralContainers: [{name: e, image: a, ports: [], resizePolicy: [], resources: {limits: {}}}]}
  - create: {template.spec.containers.0.lifecycle: {stopSignal: SIGINT}}
  - create: {template.spec.containers: [{name: a, image: <z*247>}, {name: b, image: <z*248>}]}
  - try: {metadata.generateName: A}
- name: Resizing
  object: {apiVersion: v1, kind: Pod, metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "a:1"}]}}
  steps:
  - try resize: {spec.containers: [{name: c, image: "a:1", resources: {limits: {example.com/a: 1}}}]}
  - create: {spec.topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [a, a]}]}
  - try status: {status.containerStatuses: [{name: c, user: {linux: {uid: -1, gid: -1, supplementalGroups: [-1]}}}]}
  - try status: {status.containerStatuses: [{name: c, resources: {requests: {cpu: 1n}}}]}
  - create: {spec.os: {name: windows}}
  - try status: {status.containerStatuses: [{name: c, user: {linux: {uid: 1, gid: 1}}}]}
  - create: {spec.resourceClaims: [{name: a, resourceClaimName: a}], spec.containers.0.resources: {claims: [{name: a}]}}
  - try resize: {}
  - create: {spec.resources: {limits: {cpu: 1}}}
  - try resize: {spec.containers: [{name: c, image: "a:1", resources: {requests: {cpu: 1}}}]}
- name: A StatefulSet's host names are the controller's
  object: {apiVersion: apps/v1, kind: StatefulSet, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {hostname: a.b, subdomain: a.b, containers: [{name: c, image: "a:1"}]}}}}
- name: A DaemonSet's template generation
  object: {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - create: {metadata.annotations: {deprecated.daemonset.template.generation: "+07"}}
- name: Job names and modes
  object: {apiVersion: batch/v1, kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - create: {metadata.name: a%b}
  - create: {spec: {completionMode: a, backoffLimitPerIndex: 1, maxFailedIndexes: 1}}
- name: A behavior in an annotation has no defaults
  object: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 2}}
  steps:
  - create: {metadata.annotations: {autoscaling.alpha.kubernetes.io/behavior: '{"ScaleUp":{"StabilizationWindowSeconds":1}}'}}
  - try: {metadata.annotations: {autoscaling.alpha.kubernetes.io/conditions: '[{"type":"A","status":"True"}]'}}
  - try status: {metadata.annotations: {autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Pods"}]'}}
- name: A budget's own faults come first
  object: {apiVersion: policy/v1, kind: PodDisruptionBudget}
  steps:
  - create: {metadata.labels: {"a b": c}, spec.minAvailable: -1}
- name: Node ports in a dry run
  object: {apiVersion: v1, kind: Service, spec: {type: NodePort, ports: [{port: 80}]}}
  steps:
  - try: {spec.ports: [{port: 80, nodePort: 81}]}
  - patch: {spec.ports: [{port: 80, nodePort: 81}]}
  - try status: {metadata.finalizers: [a]}
  - try: {spec: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 100000}}
  - create: {spec: {type: ExternalName, externalName: a, internalTrafficPolicy: a}}
  - create: {spec: {type: ExternalName, externalName: a}}
  - try: {spec: {type: ClusterIP, clusterIP: 10.96.0.1}}
- name: IPv6 endpoints are canonical
  object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv6}
  steps:
  - create: {endpoints: [{addresses: ["2001:DB8::1", "2001:db8:0:0::1", "2001:db8::1"]}]}
  - create: {endpoints: [{addresses: ["2001:db8::1"]}]}
  - update: {endpoints.0.deprecatedTopology: {a: b}}
- name: An empty list changes a NetworkPolicy
  object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}
  steps:
  - update: {spec.ingress: []}
- name: An empty map changes a ConfigMap
  object: {apiVersion: v1, kind: ConfigMap, immutable: true}
  steps:
  - update: {data: {}}
  - update: {binaryData: {}}
- name: An empty map changes a Secret
  object: {apiVersion: v1, kind: Secret, immutable: true}
  steps:
  - update: {data: {}}
- name: A namespace's name prefix is checked on update
  object: {apiVersion: v1, kind: Namespace, metadata: {generateName: a}}
  steps:
  - try: {metadata.generateName: A}
- name: Claim sources and allocations
  object: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}, dataSource: {kind: PersistentVolumeClaim, name: a}}}
  steps:
  - try: {spec.dataSourceRef.namespace: a}
  - try status: {status: {allocatedResources: {memory: -1, example.com/a: 1}, allocatedResourceStatuses: {"a b": NodeResizePending}}}
  - patch status: {status.phase: Bound}
  - try: {spec.resources.requests.storage: null}
- name: Volume sources
  object: {apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 1}, accessModes: [ReadWriteOnce], nfs: {server: a, path: /a}}}
  steps:
  - create: {spec: {cephfs: {monitors: [a]}, flocker: {datasetName: a}, local: {path: /a}}}
  - create: {spec.flexVolume: {driver: a}}
  - create: {metadata.annotations: {volume.beta.kubernetes.io/mount-options: ro}}
  - create: {metadata.annotations: {volume.beta.kubernetes.io/mount-options: ro}, spec: {nfs: null, hostPath: {path: /a}}}
- name: An empty topology
  object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: a, allowedTopologies: [{}]}
- name: Attachment names
  object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: <a*64>, nodeName: a, source: {persistentVolumeName: A, inlineVolumeSpec: {}}}}
- name: RuntimeClass scheduling
  object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a}
  steps:
  - try: {scheduling: {nodeSelector: {a: "b c"}, tolerations: [{key: a, effect: NoExecute}, {key: a, effect: NoExecute, tolerationSeconds: 1}]}}
  - try: {overhead.podFixed: {hugepages-2Mi: 1}}
- name: A huge limit
  object: {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Pod, min: {cpu: 1}, max: {cpu: 1Ei}, maxLimitRequestRatio: {cpu: 4}}]}}
- name: A Node's config
  object: {apiVersion: v1, kind: Node}
  steps:
  - try status: {status.config: {error: a}}
- name: A range that is not one
  object: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, spec: {cidrs: [203.0.113.0/24, a]}}
  steps:
  - create: {spec.cidrs: [a, b, c]}
  - create: {spec.cidrs: [203.0.113.0/24], status: {conditions: [{type: a, status: "False", lastTransitionTime: "2019-01-01T00:00:00Z"}]}}
- name: A role's name prefix
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {generateName: ".."}}
- name: Policy parameters, rules and status
  object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    spec: {validations: [{expression: "true"}], matchConstraints: {resourceRules: [{apiGroups: [a], apiVersions: [v1], resources: [a], operations: [CREATE]}]}}
  steps:
  - try: {spec.paramKind: {apiVersion: a/b/c, kind: "1"}}
  - try: {spec.paramKind: {apiVersion: A/b.c, kind: A}}
  - update: {spec.matchConstraints.resourceRules.0: {resourceNames: [a/b]}}
  - update: {spec.matchConstraints.resourceRules.0: {resources: ["*", a]}}
  - update: {spec.matchConstraints.resourceRules.0: {resources: [a, "*"]}}
  - try status: {status: {conditions: [{type: a, status: b, reason: A, lastTransitionTime: "2019-01-01T00:00:00Z"}], typeChecking: {expressionWarnings: [{}, {fieldRef: "a[", warning: a}]}}}
- name: An Event in the year 1
  object:
    apiVersion: events.k8s.io/v1
    kind: Event
    eventTime: "2019-01-01T00:00:00.000000Z"
    regarding: {namespace: a}
    action: a
    reason: a
    type: Normal
    reportingController: a
    reportingInstance: a
  steps:
  - create: {deprecatedFirstTimestamp: "0001-01-01T00:00:00Z", deprecatedLastTimestamp: "0001-01-01T00:00:00Z"}
  - create: {eventTime: "0001-01-01T00:00:00.000000Z", action: null}
  - create: {series: {count: 2, lastObservedTime: "0001-01-01T00:00:00.000000Z"}, action: null}
- name: Topologies that differ by a repeated value
  object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: a}
  steps:
  - create: {allowedTopologies: [{matchLabelExpressions: [{key: a, values: [b]}]}, {matchLabelExpressions: [{key: a, values: [b, b]}]}]}
- name: An autoscaler with the annotations of v1
  object:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {annotations: {a: b, autoscaling.alpha.kubernetes.io/behavior: "{}"}}
    spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
- name: An empty behavior in v1
  object:
    apiVersion: autoscaling/v1
    kind: HorizontalPodAutoscaler
    metadata: {annotations: {a: b, autoscaling.alpha.kubernetes.io/behavior: "{}"}}
    spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
- name: A claim's source moves to another namespace
  object:
    apiVersion: v1
    kind: PersistentVolumeClaim
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}, dataSourceRef: {kind: PersistentVolumeClaim, name: a}}
  steps:
  - try: {spec.dataSource: null, spec.dataSourceRef: {kind: A, namespace: b}}
- name: A rollback by annotation
  object:
    apiVersion: apps/v1
    kind: Deployment
    spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}
  steps:
  - try: {metadata: {annotations: {deprecated.deployment.rollback.to: "-1"}}}
  - try: {metadata: {annotations: {deprecated.deployment.rollback.to: ""}}}
- name: A monitor with no name
  object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}], volumes: [{name: a, cephfs: {monitors: [""]}}, {name: b, rbd: {monitors: [""], image: a}}]}}
- name: Annotations that are no numbers
  object:
    apiVersion: apps/v1
    kind: DaemonSet
    spec:
      selector: {matchLabels: {a: b}}
      template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}
      updateStrategy: {type: OnDelete, rollingUpdate: {}}
  steps:
  - update: {metadata: {annotations: {deprecated.daemonset.template.generation: last}}}
- name: A rollback to what is no number
  object:
    apiVersion: apps/v1
    kind: Deployment
    spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}
  steps:
  - create: {metadata: {annotations: {deprecated.deployment.rollback.to: last}}}
- name: Changes to a ServiceCIDR
  object: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, spec: {cidrs: [192.0.2.0/24]}}
  steps:
  - try: {spec.cidrs: [a]}
  - try: {spec.cidrs: [a, b]}
  - try: {spec.cidrs: [a, b, c]}
  - try: {status.conditions: [{type: A, status: "True"}]}
  - try status: {metadata.labels: {a: b}}
- name: A definition's status may change its metadata
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: labelled.mutated.example.com}
    spec:
      group: mutated.example.com
      scope: Cluster
      names: {plural: labelled, kind: Labelled}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  steps:
  - try status: {metadata.labels: {"!": b}}
- name: Owners and conditions before the libraries indexed them
  object: {apiVersion: policy/v1, kind: PodDisruptionBudget}
  steps:
  - try: {metadata.ownerReferences: [{apiVersion: a/b/c}, {apiVersion: v1, kind: Event, name: a, uid: a}, {kind: A, name: b, uid: b}]}
  - try: {metadata.labels: {a/b/c: d}}
  - try status:
      status.conditions:
      - {type: A, status: "True", reason: A, lastTransitionTime: "2019-01-01T00:00:00Z"}
      - {type: A, status: "True", reason: A, lastTransitionTime: "2019-01-01T00:00:00Z"}
- name: Overhead, classes, gates and divisors
  object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}}
  steps:
  - try: {spec.schedulingGates: [{name: a}, {name: b}, {name: a}]}
  - try ephemeralcontainers: {metadata.selfLink: a}
  - create: {spec.overhead: {cpu: "-1"}}
  - create: {spec.overhead: {cpu: "1"}}
  - create: {spec.runtimeClassName: ""}
  - create: {spec.runtimeClassName: a/b}
  - create: {spec.volumes: [{name: a, downwardAPI: {items: [{path: a, resourceFieldRef: {resource: limits.cpu, divisor: 3}}]}}]}
- name: A node port twice
  object: {apiVersion: v1, kind: Service, spec: {type: NodePort, ports: [{name: a, port: 1, nodePort: 30077}]}}
  steps:
  - update: {spec.ports.1: {name: b, port: 2, nodePort: 30077}}
- name: An attachment's names are checked once
  object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: a, nodeName: a, source: {persistentVolumeName: a}}}
  steps:
  - try: {spec.attacher: a b, spec.source.persistentVolumeName: A}
  - try: {spec.source.persistentVolumeName: ""}
- name: Endpoints that stay are not checked again
  object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}]}
  steps:
  - try: {addressType: IPv6}
- name: A data source's group is checked once
  object:
    apiVersion: v1
    kind: PersistentVolumeClaim
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}, dataSourceRef: {apiGroup: a.b, kind: A, name: a}}
  steps:
  - try: {spec.dataSourceRef.apiGroup: A B}
- name: An Event's metadata is checked last
  object: {apiVersion: v1, kind: Event, metadata: {labels: {"!": a}}, involvedObject: {namespace: elsewhere}}
- name: A Node's old annotations
  object: {apiVersion: v1, kind: Node}
  steps:
  - try: {metadata: {annotations: {scheduler.alpha.kubernetes.io/taints: "{", scheduler.alpha.kubernetes.io/preferAvoidPods: "{"}}}
  - try: {metadata: {annotations: {scheduler.alpha.kubernetes.io/taints: '[{"key":"a"}]'}}}
  - try status:
      metadata:
        annotations: {scheduler.alpha.kubernetes.io/preferAvoidPods: '{"preferAvoidPods":[{},{"podSignature":{"podController":{"controller":false}}}]}'}
- name: An attachment's status checks the name's prefix
  object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: a, nodeName: a, source: {persistentVolumeName: a}}}
  steps:
  - try status: {metadata.generateName: a=b}
- name: A Job gives up its manual selector
  object:
    apiVersion: batch/v1
    kind: Job
    spec:
      manualSelector: true
      selector: {matchLabels: {job-name: x}}
      template: {metadata: {labels: {job-name: x}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
  steps:
  - try: {spec.manualSelector: false}
- name: A priority level's status keeps all of its metadata
  object: {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, spec: {type: Limited, limited: {limitResponse: {type: Reject}}}}
  steps:
  - try status: {metadata.generateName: a}
- name: A Node with an empty allocatable
  object: {apiVersion: v1, kind: Node, status: {capacity: {cpu: "2"}, allocatable: {}}}
