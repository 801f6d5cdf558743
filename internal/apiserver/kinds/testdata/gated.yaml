- name: Restart policies
  object: {apiVersion: v1, kind: Pod, spec: {restartPolicy: Never, initContainers: [{name: i, image: "a:1"}], containers: [{name: c, image: "a:1"}]}}
  steps:
  - create: {spec.containers.0.restartPolicy: Always}
  - create: {spec.containers.0.restartPolicy: Odd}
  - create: {spec.initContainers.0.restartPolicy: Always}
  - create: {spec.initContainers.0.restartPolicy: Never}
  - create: {spec.initContainers.0.restartPolicy: Odd}
  - create: {spec.containers.0.restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]}
  - create: {spec.initContainers.0: {restartPolicy: Always, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]}}
  - create: {spec.containers.0: {restartPolicy: Never, restartPolicyRules: [{action: Odd}, {exitCodes: {operator: Odd}}]}}
  - create: {spec.containers.0: {restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]}}
  - patch status: {status.containerStatuses: [{name: c, state: {terminated: {exitCode: 1}}}]}
  - patch status: {status.containerStatuses: [{name: c, state: {terminated: null, running: {}}}]}
  - try ephemeralcontainers: {spec.ephemeralContainers: [{name: e, image: "a:1", restartPolicy: Always}]}
  - try ephemeralcontainers: {spec.ephemeralContainers: [{name: e, image: "a:1", restartPolicy: Never}]}
  - try ephemeralcontainers: {spec.ephemeralContainers: [{name: e, image: "a:1", restartPolicyRules: [{action: Restart}]}]}

- name: Gated Pod fields
  object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: c, image: "a:1"}]}}
  steps:
  - try: {spec.hostnameOverride: a.b}
  - create: {spec.hostnameOverride: a.b}
  - create: {spec: {hostnameOverride: "<a*65>", hostNetwork: true, setHostnameAsFQDN: true}}
  - create: {spec.hostnameOverride: ""}
  - create: {spec.containers.0.lifecycle: {stopSignal: SIGINT}}
  - create: {spec.containers.0.lifecycle: {stopSignal: SIGINT, preStop: {sleep: {seconds: 1}}}}
  - create: {spec.containers.0.lifecycle: {}}
  - create: {spec.securityContext.seLinuxChangePolicy: MountOption}
  - create: {spec.securityContext.seLinuxChangePolicy: Odd}
  - create: {spec.volumes: [{name: v}], spec.containers.0.env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: p, key: k}}}]}
  - create: {spec.containers.0.env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: ../p, key: "a=b"}}}]}
  - create: {spec.containers.0.env: [{name: A, valueFrom: {fileKeyRef: {}, secretKeyRef: {name: a, key: b}}}]}
  - create: {spec.containers.0.env: [{name: A, valueFrom: {fileKeyRef: {volumeName: A, path: /p, key: "<k*300>"}}}]}
  - create: {spec.volumes: [{name: v, secret: {secretName: a}}], spec.containers.0.env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: p, key: k}}}]}
  - create: {spec.volumes: [{name: v, image: {reference: a}}, {name: w}], spec.containers.0.volumeMounts: [{name: v, mountPath: /v, subPath: a}, {name: w, mountPath: /w}]}
  - create: {spec.volumes: [{name: v, image: {pullPolicy: Odd}}]}
  - create: {spec.volumes: [{name: v, image: {reference: a}, emptyDir: {}}]}
  - create: {spec.volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {name: a, path: p}}]}}]}
  - create: {spec.volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {name: "a b", path: p}}, {clusterTrustBundle: {name: "example.com:a:b", path: p}}, {clusterTrustBundle: {name: "", path: q}}]}}]}
  - create: {spec.volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {}}, {clusterTrustBundle: {signerName: a, path: /p}}, {clusterTrustBundle: {signerName: "", path: q}}]}}]}
  - create: {spec.volumes: [{name: v, projected: {sources: [{podCertificate: {signerName: example.com/a, keyType: ED25519, keyPath: p}}]}}]}
  - create: {spec.volumes: [{name: v, projected: {sources: [{podCertificate: {maxExpirationSeconds: 1}}]}}]}
  - create: {spec.volumes: [{name: v, projected: {sources: [{podCertificate: {signerName: kubernetes.io/a, keyType: ED25519, keyPath: p, credentialBundlePath: p, maxExpirationSeconds: 90000}}]}}]}

- name: Gated Pod status
  object: {apiVersion: v1, kind: Pod, spec: {resourceClaims: [{name: r, resourceClaimName: r}], containers: [{name: c, image: "a:1", resources: {limits: {example.com/a: 1}, claims: [{name: r}]}}]}}
  steps:
  - try status: {status.containerStatuses: [{name: c, stopSignal: SIGINT}]}
  - try status: {status.containerStatuses: [{name: c, allocatedResourcesStatus: [{name: example.com/a, resources: [{resourceID: a, health: Healthy}]}, {name: "claim:r"}]}]}
  - try status: {status.containerStatuses: [{name: c, allocatedResourcesStatus: [{name: example.com/b, resources: [{resourceID: a, health: Odd}, {resourceID: a}]}, {name: "claim:r/a"}]}]}
  - try status: {status.containerStatuses: [{name: d, allocatedResourcesStatus: [{name: example.com/b, resources: [{resourceID: a, health: Odd}]}]}]}
  - try status: {status.ephemeralContainerStatuses: [{name: e, allocatedResourcesStatus: [{name: example.com/a}]}]}
  - try status: {status.extendedResourceClaimStatus: {resourceClaimName: a, requestMappings: [{containerName: c, resourceName: example.com/a, requestName: a}]}}
  - try status: {status.extendedResourceClaimStatus: {resourceClaimName: "A"}}
  - try status: {status.extendedResourceClaimStatus: {resourceClaimName: "A", requestMappings: [{containerName: d, resourceName: b, requestName: A}, {containerName: c, resourceName: example.com/b, requestName: a}, {containerName: c, resourceName: example.com/b, requestName: a}]}}
  - create: {spec.nodeName: a}
  - try status: {status.nominatedNodeName: b}

- name: Addresses in a Pod
  object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: c, image: "a:1"}]}}
  steps:
  - try status: {status: {podIP: 010.0.0.1, hostIP: "::ffff:1.2.3.4", hostIPs: [{ip: "::ffff:1.2.3.4"}]}}
  - create: {spec: {hostAliases: [{ip: 01.2.3.4}], dnsConfig: {nameservers: ["::ffff:1.2.3.4"]}}}

- name: Gated fields in a Deployment
  object: {apiVersion: apps/v1, kind: Deployment, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - try: {spec.template.spec.hostnameOverride: a}
  - try: {spec.template.spec.hostAliases: [{ip: 01.2.3.4}]}
  - try status: {status.terminatingReplicas: 1}
  - try status: {status.terminatingReplicas: -1}

- name: Gated fields in a ReplicaSet
  object: {apiVersion: apps/v1, kind: ReplicaSet, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {hostnameOverride: a, containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - try status: {status.terminatingReplicas: -1}

- name: Gated fields in a StatefulSet
  object: {apiVersion: apps/v1, kind: StatefulSet, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {hostnameOverride: a, containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - try: {spec.updateStrategy.rollingUpdate.maxUnavailable: 2}
  - try: {spec.updateStrategy.rollingUpdate.maxUnavailable: 0}
  - try: {spec.updateStrategy.rollingUpdate.maxUnavailable: 101%}
  - create: {spec.updateStrategy.type: RollingUpdate}
  - create: {spec.updateStrategy: {type: OnDelete, rollingUpdate: {maxUnavailable: 1}}}

- name: Gated fields in a DaemonSet
  object: {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "a:1"}]}}}}
  steps:
  - try: {spec.template.spec.hostnameOverride: a}

- name: Gated fields in a CronJob
  object: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {hostnameOverride: a, restartPolicy: Never, containers: [{name: c, image: "a:1"}]}}}}}}

- name: Gated fields in a Job
  object: {apiVersion: batch/v1, kind: Job, spec: {manualSelector: true, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {hostnameOverride: a, restartPolicy: Never, containers: [{name: c, image: "a:1"}]}}}}

- name: Gated fields in a PodTemplate
  object: {apiVersion: v1, kind: PodTemplate, template: {spec: {hostnameOverride: a, containers: [{name: c, image: "a:1"}]}}}

- name: Gated fields in a ReplicationController
  object: {apiVersion: v1, kind: ReplicationController, spec: {template: {metadata: {labels: {a: b}}, spec: {hostnameOverride: a, containers: [{name: c, image: "a:1"}]}}}}

- name: Gated fields in a CSIDriver
  object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver}
  steps:
  - try: {spec.nodeAllocatableUpdatePeriodSeconds: 9}

- name: Gated fields in a CSINode
  object: {apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: [{name: a, nodeID: a, allocatable: {count: 1}}]}}
  steps:
  - try: {spec.drivers.0.allocatable.count: 2}
  - try: {spec.drivers.0.nodeID: b}

- name: Gated fields in a VolumeAttachment
  object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: a, nodeName: a, source: {persistentVolumeName: a}}}
  steps:
  - try status: {status: {attachError: {errorCode: 1}, detachError: {errorCode: 2}}}
  - try status: {status.attachError.errorCode: -1}

- name: Service names and addresses
  object: {apiVersion: v1, kind: Service, spec: {type: ExternalName, externalName: a}}
  steps:
  - create: {metadata.name: 1a}
  - create: {metadata.name: 1.a}
  - create: {spec: {type: LoadBalancer, externalName: null, ports: [{port: 80}], externalIPs: [01.2.3.4], loadBalancerSourceRanges: [1.2.3.4/8, " 01.0.0.0/8"]}}
  - create: {metadata.annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 1.2.3.4/8}, spec: {type: LoadBalancer, externalName: null, ports: [{port: 80}]}}
  - create: {spec: {type: LoadBalancer, externalName: null, ports: [{port: 80}], loadBalancerIP: 01.2.3.4}}
  - try status: {status.loadBalancer.ingress: [{ip: 01.2.3.4}]}

- name: Service names and addresses in an Ingress
  object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}
  steps:
  - try: {spec.defaultBackend.service.name: 1a}
  - try: {spec.defaultBackend.service.name: 1.a}
  - try status: {status.loadBalancer.ingress: [{ip: 01.2.3.4}]}

- name: Addresses in a NetworkPolicy
  object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}
  steps:
  - try: {spec.ingress: [{from: [{ipBlock: {cidr: 1.2.3.4/8}}, {ipBlock: {cidr: 1.0.0.0/8, except: [01.0.0.0/16]}}]}]}

- name: Addresses in a Node
  object: {apiVersion: v1, kind: Node}
  steps:
  - try: {spec.podCIDR: 1.2.3.4/8}

- name: Addresses in Endpoints
  object: {apiVersion: v1, kind: Endpoints}
  steps:
  - try: {subsets: [{addresses: [{ip: 01.2.3.4}]}]}

- name: Addresses in an EndpointSlice
  object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4}
  steps:
  - try: {endpoints: [{addresses: [01.2.3.4, "::ffff:1.2.3.4"]}]}

- name: Gated fields in a HorizontalPodAutoscaler
  object: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}
  steps:
  - create: {spec.minReplicas: 0}
  - create: {spec.minReplicas: -1}
  - create: {spec: {minReplicas: 0, metrics: [{type: External, external: {metric: {name: a}, target: {type: Value, value: "1"}}}]}}
  - create: {spec.behavior: {scaleUp: {tolerance: 50m}, scaleDown: {tolerance: "1"}}}
  - create: {spec.behavior.scaleUp.tolerance: "-1"}
  - create: {apiVersion: autoscaling/v1, metadata.annotations: {autoscaling.alpha.kubernetes.io/behavior: '{"ScaleUp":{"Tolerance":"50m","Policies":[{"Type":"Pods","Value":1,"PeriodSeconds":1}]}}'}}
  - create: {apiVersion: autoscaling/v1, metadata.annotations: {autoscaling.alpha.kubernetes.io/scale-up-tolerance: 50m}}
