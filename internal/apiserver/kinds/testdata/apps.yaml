- name: Deployment
  object: {apiVersion: apps/v1, kind: Deployment, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - traits
  - table
  - select: status.replicas=0
  - try: {metadata.annotations.a: b}
  - try: {spec.template.spec.containers.0.image: b, spec.template.spec.nodeSelector: {beta.kubernetes.io/os: linux}}
  - try: {spec.selector.matchLabels.a: c, spec.template.metadata.labels.a: c}
  - try: {spec.minReadySeconds: -1}
  - try status: {metadata.labels.a: b, metadata.annotations.a: b, status.observedGeneration: 1}
  - create: {metadata.name: a.b}
  - create: {spec.selector: null}
  - create: {spec.selector.matchLabels: null}
  - create: {spec.selector.matchLabels.a: c}
  - create: {spec.selector.matchExpressions: [{key: a, operator: x}]}
  - create: {spec.template.spec: {restartPolicy: Never, activeDeadlineSeconds: 1}}
  - create: {spec.template.spec.containers.0: {name: A, image: null, volumeMounts: [{name: a, mountPath: /a}]}, spec.template.metadata.annotations: {"a b": c}}
  - get scale: null
  - patch scale: {spec.replicas: 3}
  - try: {spec.replicas: -1}
  - try status: {status: {replicas: 1, readyReplicas: 2, availableReplicas: 3, observedGeneration: -1}}
  - create: {spec.strategy.type: Recreate, spec.template.spec.hostNetwork: true, spec.template.spec.containers.0: {image: " a", ports: [{containerPort: 1}]}}
  - create: {spec.strategy: {type: Recreate, rollingUpdate: {}}}
  - create: {spec.strategy.type: x, spec.revisionHistoryLimit: -1, spec.minReadySeconds: 600}
  - create: {spec.strategy.rollingUpdate: {maxSurge: 0%, maxUnavailable: 0}}
  - create: {spec.strategy.rollingUpdate: {maxSurge: "1", maxUnavailable: 101%}}
  - create: {spec.strategy.rollingUpdate: {maxSurge: 200%, maxUnavailable: -1}}
  - patch status: {status.collisionCount: 2}
  - try status: {status: {collisionCount: 1, updatedReplicas: 1}}

- name: ReplicaSet
  object: {apiVersion: apps/v1, kind: ReplicaSet, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - traits
  - table
  - select: status.replicas=0
  - try: {metadata.annotations.a: b}
  - try: {spec.template.spec.containers.0.image: b, spec.template.spec.nodeSelector: {beta.kubernetes.io/os: linux}}
  - try: {spec.selector.matchLabels.a: c, spec.template.metadata.labels.a: c}
  - try: {spec.minReadySeconds: -1}
  - try status: {metadata.labels.a: b, metadata.annotations.a: b, status.observedGeneration: 1}
  - create: {metadata.name: a.b}
  - create: {spec.selector: null}
  - create: {spec.selector.matchLabels: null}
  - create: {spec.selector.matchLabels.a: c}
  - create: {spec.selector.matchExpressions: [{key: a, operator: x}]}
  - create: {spec.template.spec: {restartPolicy: Never, activeDeadlineSeconds: 1}}
  - create: {spec.template.spec.containers.0: {name: A, image: null, volumeMounts: [{name: a, mountPath: /a}]}, spec.template.metadata.annotations: {"a b": c}}
  - get scale: null
  - patch scale: {spec.replicas: 3}
  - try: {spec.replicas: -1}
  - try status: {status: {replicas: 1, readyReplicas: 2, availableReplicas: 3, observedGeneration: -1}}

- name: StatefulSet
  object: {apiVersion: apps/v1, kind: StatefulSet, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - traits
  - table
  - select: status.replicas=0
  - try: {metadata.annotations.a: b}
  - try: {spec.template.spec.containers.0.image: b, spec.template.spec.nodeSelector: {beta.kubernetes.io/os: linux}}
  - try: {spec.selector.matchLabels.a: c, spec.template.metadata.labels.a: c}
  - try: {spec.minReadySeconds: -1}
  - try status: {metadata.labels.a: b, metadata.annotations.a: b, status.observedGeneration: 1}
  - create: {metadata.name: a.b}
  - create: {spec.selector: null}
  - create: {spec.selector.matchLabels: null}
  - create: {spec.selector.matchLabels.a: c}
  - create: {spec.selector.matchExpressions: [{key: a, operator: x}]}
  - create: {spec.template.spec: {restartPolicy: Never, activeDeadlineSeconds: 1}}
  - create: {spec.template.spec.containers.0: {name: A, image: null, volumeMounts: [{name: a, mountPath: /a}]}, spec.template.metadata.annotations: {"a b": c}}
  - get scale: null
  - patch scale: {spec.replicas: 3}
  - try: {spec.replicas: -1}
  - try status: {status: {replicas: 1, readyReplicas: 2, availableReplicas: 3, observedGeneration: -1}}
  - try: {spec.serviceName: a}
  - try: {spec.revisionHistoryLimit: -1, spec.ordinals.start: 1}
  - create: {spec.updateStrategy.type: RollingUpdate}
  - create: {spec.updateStrategy: {type: OnDelete, rollingUpdate: {}}, spec.podManagementPolicy: x, spec.serviceName: A, spec.ordinals.start: -1}
  - create: {spec.updateStrategy.type: x, spec.persistentVolumeClaimRetentionPolicy.whenScaled: x}
  - create: {spec.updateStrategy.rollingUpdate.partition: -1}
  - create: {spec.volumeClaimTemplates: [{metadata: {name: a}, spec: {}}]}
  - create: {spec.volumeClaimTemplates: [{spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}
  - create: {spec.volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1100m}}}}], spec.template.spec.containers.0.volumeMounts: [{name: a, mountPath: /a}]}
  - try: {spec.replicas: 2}
  - update: {metadata.labels.a: b}
  - patch scale: {spec.replicas: 3}
  - try: {spec.volumeClaimTemplates.0.spec.resources.requests.storage: 2Gi}

- name: DaemonSet
  object: {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - traits
  - table
  - select: status.replicas=0
  - try: {metadata.annotations.a: b}
  - try: {spec.template.spec.containers.0.image: b, spec.template.spec.nodeSelector: {beta.kubernetes.io/os: linux}}
  - try: {spec.selector.matchLabels.a: c, spec.template.metadata.labels.a: c}
  - try: {spec.minReadySeconds: -1}
  - try status: {metadata.labels.a: b, metadata.annotations.a: b, status.observedGeneration: 1}
  - create: {metadata.name: a.b}
  - create: {spec.selector: null}
  - create: {spec.selector.matchLabels: null}
  - create: {spec.selector.matchLabels.a: c}
  - create: {spec.selector.matchExpressions: [{key: a, operator: x}]}
  - create: {spec.template.spec: {restartPolicy: Never, activeDeadlineSeconds: 1}}
  - create: {spec.template.spec.containers.0: {name: A, image: null, volumeMounts: [{name: a, mountPath: /a}]}, spec.template.metadata.annotations: {"a b": c}}
  - try: {metadata.annotations: null}
  - try status: {status: {numberReady: -1, collisionCount: -1}}
  - create: {spec.updateStrategy.type: OnDelete}
  - create: {spec.updateStrategy.type: x, spec.revisionHistoryLimit: -1}
  - create: {spec.updateStrategy.rollingUpdate.maxSurge: 1}
  - create: {spec.updateStrategy.rollingUpdate.maxUnavailable: 0}
  - create: {spec.updateStrategy.rollingUpdate: {maxUnavailable: 0, maxSurge: 101%}}

- name: ControllerRevision
  object: {apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {a: b}}
  steps:
  - traits
  - table
  - try: {revision: 2}
  - try: {data.a: c}
  - create: {revision: -1, data: null}
  - create: {data: [a]}
  - create: {metadata.ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: a, uid: a, controller: true}]}
  - table

- name: Template fields that a Pod would refuse
  object: {apiVersion: apps/v1, kind: Deployment, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - try: {spec.template.spec: {terminationGracePeriodSeconds: -1, serviceAccount: a}}
  - try: {spec.template.spec: {priorityClassName: A, runtimeClassName: A, preemptionPolicy: x, overhead: {x: 1}}}
  - try: {spec.template.spec.volumes: [{name: a, projected: {sources: [{serviceAccountToken: {path: a}}]}}]}
  - try: {spec.template.metadata: {name: A, finalizers: [a], annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}}}
  - try: {spec.template.metadata.annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}, spec.template.spec.securityContext.appArmorProfile.type: RuntimeDefault}
  - try: {spec.template.spec.topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [a]}]}
