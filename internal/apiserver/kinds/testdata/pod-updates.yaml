- name: Pod updates
  object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: c, image: "a:1"}]}}
  steps:
  - try: {spec.containers.0.image: b}
  - try: {spec.containers.0.image: ""}
  - try: {spec.containers.0.command: [a]}
  - try: {spec.containers.1: {name: d, image: a}}
  - try: {spec.nodeName: a}
  - try: {spec.nodeSelector.a: b}
  - try: {spec.schedulingGates: [{name: a}]}
  - try: {metadata.labels.a: b, status.phase: Running}
  - try: {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}}
  - patch: {spec.activeDeadlineSeconds: 10}
  - try: {spec.activeDeadlineSeconds: 11}
  - try: {spec.activeDeadlineSeconds: null}
  - create: {spec.tolerations: [{key: a, operator: Exists}]}
  - try: {spec.tolerations.0.key: b}
  - create: {spec.schedulingGates: [{name: a}], spec.nodeSelector.a: b, spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}
  - table
  - try: {spec.schedulingGates: null, spec.nodeSelector.c: d, spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.0.matchExpressions.1: {key: b, operator: Exists}}
  - try: {spec.nodeSelector.a: c, spec.affinity: null}
  - delete
  - create: {spec.nodeName: a}
  - delete: {gracePeriodSeconds: 5}
  - table

- name: Pod subresources
  object: {apiVersion: v1, kind: Pod, spec: {restartPolicy: Never, containers: [{name: c, image: "a:1", resources: {requests: {cpu: 1}}}]}}
  steps:
  - patch ephemeralcontainers: {spec.ephemeralContainers: [{name: e, image: "a:1"}], metadata.labels.a: b, spec.containers.0.image: b}
  - try ephemeralcontainers: {spec.ephemeralContainers.0.image: b}
  - try ephemeralcontainers: {spec.ephemeralContainers: [{name: c, image: a, targetContainerName: z, ports: [{containerPort: 1}]}]}
  - try resize: {spec.containers.0.resources.requests.cpu: 2, spec.containers.0.image: b, metadata.labels.a: b}
  - try resize: {spec.containers.0.resources: {requests: {memory: 1}, limits: {cpu: 1, memory: 1}}}
  - try resize: {spec.containers.0.resources.requests: {cpu: null, memory: 1}}
  - try resize: {spec.containers.0.resources.requests.ephemeral-storage: 1}
  - try resize: {spec.containers.1: {name: d, image: a}}
  - try resize: {spec.containers.0.name: d}
  - try resize: {spec.containers.0.resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]}
  - try resize: {spec.resources.limits.cpu: 4}
  - try status: {metadata.annotations: {controller.kubernetes.io/pod-deletion-cost: x}}
  - try status: {status.nominatedNodeName: a, status.phase: x, status.hostIP: x}
  - try status: {status.podIP: 10.0.0.1, status.qosClass: null, metadata.labels.a: b, metadata.ownerReferences: [{apiVersion: v1, kind: A, name: a, uid: a}]}
  - try status: {status.podIPs: [{ip: 10.0.0.1}, {ip: 10.0.0.2}], status.hostIPs: [{ip: 10.0.0.1}], status.qosClass: Guaranteed}
  - try status: {status.podIP: x, status.conditions: [{type: "a b", status: "True"}], status.nominatedNodeName: A, status.observedGeneration: -1}
  - patch status: {status.containerStatuses: [{name: c, state: {terminated: {exitCode: 1}}}]}
  - table
  - try status: {status.containerStatuses.0.state: {terminated: null, running: {}}}

- name: Pod columns
  object: {apiVersion: v1, kind: Pod, spec: {readinessGates: [{conditionType: a}], initContainers: [{name: s, image: "a:1", restartPolicy: Always}, {name: i, image: "a:1"}], containers: [{name: c, image: "a:1"}, {name: d, image: "a:1"}]}}
  steps:
  - patch status: {status.initContainerStatuses: [{name: s, started: true, ready: true, restartCount: 1}, {name: i, restartCount: 2, state: {running: {}}}]}
  - table
  - patch status: {status.initContainerStatuses.1.state: {running: null, terminated: {exitCode: 1, signal: 9}}}
  - table
  - patch status: {status.initContainerStatuses.1.state.terminated.exitCode: 0, status.containerStatuses: [{name: c, state: {terminated: {exitCode: 0, reason: Completed}}}, {name: d, ready: true, restartCount: 4, state: {running: {}}}]}
  - table
  - patch status: {status.conditions: [{type: Ready, status: "True"}, {type: a, status: "True"}], status.podIP: 10.0.0.1}
  - table
  - patch status: {status.containerStatuses.1.state: {running: null, terminated: {exitCode: 1, reason: Error}}}
  - table
  - patch status: {status.containerStatuses.0.state: {terminated: null, waiting: {reason: CrashLoopBackOff}}}
  - table

- name: PodTemplate
  object: {apiVersion: v1, kind: PodTemplate, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: a, resources: {limits: {cpu: 1}}}]}}}
  steps:
  - traits
  - table
  - try: {template.spec.hostname: a}
  - try: {template.metadata.labels.a: "b c", template.spec.ephemeralContainers: [{name: e, image: a}]}

- name: ReplicationController
  object: {apiVersion: v1, kind: ReplicationController, spec: {template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: a}]}}}}
  steps:
  - traits
  - table
  - get scale: null
  - select: status.replicas=0 spec.replicas=1
  - try: {spec.selector.a: c, spec.template.metadata.labels.a: c}
  - try status: {status: {replicas: 1, readyReplicas: 2, availableReplicas: 3, fullyLabeledReplicas: -1}}
  - create: {spec.template: null}
  - create: {spec: {replicas: -1, minReadySeconds: -1, selector: {a: c}}, spec.template.spec: {restartPolicy: Never, activeDeadlineSeconds: 1}}

- name: Pod on a node
  object: {apiVersion: v1, kind: Pod, spec: {nodeName: a, initContainers: [{name: i, image: "a:1", resources: {requests: {cpu: 1}}}], containers: [{name: c, image: "a:1", resources: {limits: {cpu: 1, memory: 2Gi}, requests: {memory: 1Gi}}}]}}
  steps:
  - try: {spec.containers.0.resources.limits.cpu: 2}
  - try: {spec.containers.0.resources.limits.cpu: 1000m}
  - try: {spec.initContainers.0.image: b, spec.terminationGracePeriodSeconds: 1}
  - try resize: {spec.containers.0.resources.limits.memory: 1500Mi}
  - try resize: {spec.initContainers.0.resources.requests.cpu: 2}
  - try status: {status.nominatedNodeName: b}
  - patch status: {status: {observedGeneration: 1, conditions: [{type: Ready, status: "True", observedGeneration: 1}], containerStatuses: [{name: c, state: {running: {}}}], initContainerStatuses: [{name: i, state: {terminated: {exitCode: 0}}}]}}
  - try status: {status: {observedGeneration: null, conditions: [{type: Ready, status: "False"}]}}
  - try status: {status.initContainerStatuses.0.state: {terminated: null, running: {}}}
  - try resize: {spec.containers.0.resources.limits.cpu: 2}
