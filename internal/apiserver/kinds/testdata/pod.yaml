- name: Pod containers
  object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: c, image: "a:1"}]}}
  steps:
  - traits
  - table
  - select: spec.nodeName= spec.host= status.phase=Pending spec.restartPolicy=Always spec.hostNetwork=false spec.schedulerName=a spec.serviceAccountName= status.podIP= status.podIPs= status.nominatedNodeName= spec.hostname=
  - create: {metadata.name: a.b, spec.terminationGracePeriodSeconds: -1, spec.serviceAccount: old}
  - create: {spec.containers: []}
  - create: {spec.containers: [{name: A, image: " a"}, {name: b}, {name: b, image: b}, {image: b}], spec.initContainers: [{name: b, image: b}]}
  - create: {spec.containers: [{name: a, image: a}, {name: b, image: "a:latest"}, {name: c, image: "h:5000/a"}, {name: d, image: "a@sha256:<a*64>"}, {name: e, image: "a:latest@sha256:<a*64>"}, {name: f, image: Up}, {name: g, image: "Host.io/a__b"}, {name: h, image: "a//b"}]}
  - create: {spec.containers.0: {imagePullPolicy: x, terminationMessagePolicy: x}, spec.restartPolicy: x, spec.dnsPolicy: x, spec.activeDeadlineSeconds: 0}
  - create: {spec.containers.0.ports: [{name: much-too-long-a-name, containerPort: 70000}, {name: a, protocol: tcp}, {name: a, containerPort: 1, hostPort: -1}, {name: "1", containerPort: 2}]}
  - create: {spec.containers.0.ports: [{containerPort: 1, hostPort: 1}, {containerPort: 2, hostPort: 1}]}
  - create: {spec.containers.0.ports: [{name: a, containerPort: 1}, {containerPort: 1}, {containerPort: 1, hostPort: 2}], spec.containers.1: {name: d, image: "a:1", ports: [{name: a, containerPort: 3}]}}
  - create: {spec.hostNetwork: true, spec.containers.0.ports: [{containerPort: 1}]}
  - create: {spec.hostNetwork: true, spec.containers.0.ports: [{containerPort: 1, hostPort: 2}]}
  - create: {spec.containers.0: {livenessProbe: {httpGet: {port: 80}}, readinessProbe: {grpc: {port: 1}}, lifecycle: {preStop: {httpGet: {port: a}}, postStart: {sleep: {seconds: 0}}}}}
  - create: {spec.containers.0: {livenessProbe: {successThreshold: 2}, readinessProbe: {exec: {}, tcpSocket: {port: 1}, terminationGracePeriodSeconds: 0}, startupProbe: {httpGet: {port: "80", scheme: x, httpHeaders: [{name: "a b", value: c}]}, periodSeconds: -1}}}
  - create: {spec.containers.0: {livenessProbe: {tcpSocket: {}}, readinessProbe: {grpc: {port: 0}}, lifecycle: {postStart: {}, preStop: {sleep: {seconds: 31}}}}}
  - create: {spec.initContainers: [{name: i, image: a, readinessProbe: {tcpSocket: {port: 1}}, lifecycle: {}}, {name: j, image: a, restartPolicy: Always, startupProbe: {}}]}
  - create: {spec.ephemeralContainers: [{name: e, image: a}]}
  - create: {spec.containers.0.env: [{name: "a=b"}, {value: a}, {name: "1 a", value: a, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: a, valueFrom: {secretKeyRef: {key: "a/b"}, configMapKeyRef: {name: A}}}]}
  - create: {spec.containers.0.env: [{name: a, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}, {name: b, valueFrom: {fieldRef: {fieldPath: spec.x}}}, {name: c, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a b']"}}}, {name: d, valueFrom: {fieldRef: {fieldPath: "spec.nodeName['a']"}}}, {name: e, valueFrom: {fieldRef: {apiVersion: v2, fieldPath: metadata.name}}}, {name: f, valueFrom: {}}]}
  - create: {spec.containers.0.env: [{name: a, valueFrom: {resourceFieldRef: {resource: cpu}}}, {name: b, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1Mi}}}, {name: c, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1m}}}]}
  - create: {spec.containers.0.env: [{name: a, value: "1"}, {name: a, value: "2"}, {name: b, value: "1"}, {name: b, value: "$(b):2"}, {name: c, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['A.b/c']"}}}]}
  - create: {spec.containers.0.envFrom: [{}, {prefix: "=", configMapRef: {name: A}, secretRef: {}}]}
  - create: {spec.containers.0.resources.limits: {cpu: 1, memory: 1Gi}}
  - create: {spec.containers.0.resources: {requests: {cpu: "0.0001", memory: 100m}}}
  - create: {spec.containers.0.resources: {requests: {cpu: 2, memory: -1, a.io/gpu: 1}, limits: {cpu: 1, gpu: 1, storage: 1, b.io/gpu: 500m}}}
  - create: {spec.containers.0.resources: {requests: {a.io/gpu: 1}, limits: {a.io/gpu: 2, hugepages-2Mi: 3Mi}}}
  - create: {spec.containers.0.resources.claims: [{name: a}, {name: a}], spec.resourceClaims: [{name: b}, {name: b, resourceClaimName: A}]}
  - create: {spec.resources.limits: {cpu: 2, memory: 1Gi}, spec.containers.0.resources.requests.cpu: 1}
  - create: {spec.resources: {limits: {cpu: 1, ephemeral-storage: 1}, requests: {cpu: 1}}, spec.containers.0.resources.limits.cpu: 2}
  - create: {spec.restartPolicy: Never, spec.containers.0.resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}, {resourceName: cpu}, {resourceName: x, restartPolicy: NotRequired}]}

- name: Pod volumes
  object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: c, image: "a:1"}]}}
  steps:
  - create: {spec.serviceAccountName: a, spec.volumes: [{name: a}, {name: b, secret: {secretName: s}}, {name: c, configMap: {name: c}}, {name: d, hostPath: {path: /a}}, {name: e, projected: {sources: [{serviceAccountToken: {path: t}}, {downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}]}}, {name: f, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}
  - create: {spec.volumes: [{name: A}, {name: b}, {name: b}, {name: c, emptyDir: {}, secret: {secretName: s}}, {name: d, configMap: {}}, {name: e, persistentVolumeClaim: {}}, {emptyDir: {sizeLimit: -1}}], spec.containers.0.volumeMounts: [{name: d, mountPath: /d}]}
  - create: {spec.volumes: [{name: a, secret: {defaultMode: 644, items: [{key: a, path: ../a}, {path: /b}, {key: c, path: ..c, mode: -1}, {key: d}]}}, {name: b, hostPath: {path: /a/.., type: x}}, {name: c, nfs: {path: a}}, {name: d, csi: {driver: "a b", nodePublishSecretRef: {}}}]}
  - create: {spec.volumes: [{name: a, downwardAPI: {items: [{path: a}, {path: b, fieldRef: {fieldPath: spec.nodeName}}, {path: c, resourceFieldRef: {resource: limits.cpu}}]}}]}
  - create: {spec.volumes: [{name: a, projected: {sources: [{secret: {name: s, items: [{key: a, path: a}]}}, {configMap: {items: [{key: a, path: a}]}, serviceAccountToken: {expirationSeconds: 1}}]}}]}
  - create: {spec.serviceAccountName: a, spec.volumes: [{name: a, configMap: {name: c, items: [{key: a, path: a}, {key: b, path: a/b}]}}, {name: b, projected: {sources: [{}, {secret: {name: s, items: [{key: a, path: t}]}}, {serviceAccountToken: {path: t}}]}}]}
  - create: {spec.volumes: [{name: a, ephemeral: {}}, {name: b, ephemeral: {volumeClaimTemplate: {metadata: {name: a}, spec: {}}}}, {name: c, persistentVolumeClaim: {claimName: x-a}}]}
  - create: {spec.volumes: [{name: a, iscsi: {iqn: x, lun: 300}}, {name: b, rbd: {}}, {name: c, gcePersistentDisk: {partition: -1}}, {name: d, awsElasticBlockStore: {}}, {name: e, fc: {}}, {name: f, azureDisk: {}}, {name: g, flexVolume: {options: {k8s.io/a: b}}}, {name: h, cephfs: {}}, {name: i, azureFile: {}}, {name: j, gitRepo: {}}]}
  - create: {spec.volumes: [{name: a, rbd: {monitors: [m], image: i}}, {name: b, gitRepo: {repository: r}}]}
  - create: {spec.volumes: [{name: a}], spec.containers.0.volumeMounts: [{name: b, mountPath: /a}, {name: a, mountPath: /a, subPath: /a}, {name: a, subPath: a, subPathExpr: ../b}, {name: a, mountPath: /b, mountPropagation: Bidirectional, recursiveReadOnly: Enabled}]}
  - create: {spec.volumes: [{name: a}], spec.containers.0.volumeMounts: [{name: a, mountPath: /a}], spec.containers.0.volumeDevices: [{name: a, devicePath: /a}, {name: b, devicePath: /../b}]}

- name: Pod security, network and placement
  object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: c, image: "a:1"}]}}
  steps:
  - create: {spec.securityContext: {runAsUser: -1, fsGroup: 3000000000, supplementalGroups: [-1], fsGroupChangePolicy: x, supplementalGroupsPolicy: x, seccompProfile: {type: Localhost}, appArmorProfile: {type: x}, sysctls: [{name: A, value: a}, {name: net.ipv4.a, value: a}, {name: net.ipv4.a, value: a}]}, spec.hostNetwork: true}
  - create: {spec.containers.0.securityContext: {privileged: true, allowPrivilegeEscalation: false, capabilities: {add: [CAP_SYS_ADMIN]}, runAsGroup: -1, procMount: Unmasked, seccompProfile: {type: RuntimeDefault, localhostProfile: a}, appArmorProfile: {type: Localhost}}}
  - create: {spec: {hostPID: true, hostIPC: true, shareProcessNamespace: true, hostUsers: false}}
  - create: {spec.os.name: windows, spec.securityContext.runAsUser: 1, spec.containers.0.securityContext: {capabilities: {}, windowsOptions: {hostProcess: true, runAsUserName: "a@b"}}}
  - create: {spec.os.name: linux, spec.securityContext.windowsOptions: {}}
  - create: {spec.os.name: x}
  - create: {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/c: localhost/a, seccomp.security.alpha.kubernetes.io/pod: runtime/default}}
  - create: {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/d: x, seccomp.security.alpha.kubernetes.io/pod: x, controller.kubernetes.io/pod-deletion-cost: "+1", kubernetes.io/config.mirror: a}}
  - create: {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}, spec.containers.0.securityContext.appArmorProfile.type: RuntimeDefault}
  - create: {spec: {hostname: a.b, subdomain: A, nodeName: A, serviceAccountName: A, readinessGates: [{conditionType: "a b"}], hostAliases: [{ip: x, hostnames: [A]}], dnsPolicy: None}}
  - create: {spec.dnsConfig: {nameservers: [1.1.1.1, 1.1.1.2, 1.1.1.3, x], searches: [., a_b.c., A], options: [{}]}}
  - create: {spec: {hostAliases: [{ip: 1.1.1.1}, {ip: 1.1.1.1}], imagePullSecrets: [{name: a}, {name: a}, {}], nodeSelector: {beta.kubernetes.io/os: linux}}}
  - create: {spec.nodeSelector: {"a b": "c d"}, spec.tolerations: [{value: a}, {key: a, operator: Exists, value: a}, {key: a, operator: x, effect: x}, {key: a, value: "a b", tolerationSeconds: 1}]}
  - create: {spec.affinity.nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}, preferredDuringSchedulingIgnoredDuringExecution: [{weight: 0, preference: {matchExpressions: [{key: a, operator: In}]}}]}}
  - create: {spec.affinity.podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaces: [A], matchLabelKeys: [a]}], preferredDuringSchedulingIgnoredDuringExecution: [{weight: 101, podAffinityTerm: {topologyKey: a, labelSelector: {matchExpressions: [{key: a, operator: x}]}}}]}}
  - create: {metadata.labels: {a: b, c: d}, spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {}, matchLabelKeys: [a, z], mismatchLabelKeys: [c]}, {topologyKey: a}]}
  - create: {metadata.labels.a: b, spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [a]}]}
  - create: {spec.topologySpreadConstraints: [{}, {maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway, minDomains: 0}, {maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway, nodeTaintsPolicy: x}]}
  - create: {metadata.labels.a: b, spec.topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [a]}]}
  - create: {spec.schedulingGates: [{name: a}, {name: a}, {name: "a b"}], spec.nodeName: a}

- name: Pod names and references
  object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: c, image: "a:1"}]}}
  steps:
  - create: {spec.containers.0.ports: [{containerPort: 1, hostIP: 10.0.0.1}, {containerPort: 1, hostPort: 1}, {containerPort: 1, hostPort: 1, hostIP: 10.0.0.1}]}
  - create: {spec.containers.0.env: [{name: a, value: "1"}, {name: b, value: "$(a)"}, {name: a, value: "2"}, {name: b, value: "$(b)"}]}
  - create: {spec.containers.0.env: [{name: a, valueFrom: {fieldRef: {fieldPath: spec.host}}}, {name: b, valueFrom: {resourceFieldRef: {resource: limits.hugepages-2Mi}}}]}
  - create: {spec.containers.0.envFrom: [{configMapRef: {name: a-}}, {prefix: "1", secretRef: {name: a}}]}
  - create: {spec.initContainers: [{name: i, image: "a:1", resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]}
  - create: {spec.initContainers: [{name: i, image: "a:1", ports: [{containerPort: 1, hostPort: 1}, {containerPort: 1, hostPort: 1}]}]}
  - create: {spec.volumes: [{name: a, secret: {secretName: A_}}, {name: b, csi: {driver: a.io, nodePublishSecretRef: {name: A}}}]}
  - create: {spec.volumes: [{name: a, cinder: {}}, {name: b, flocker: {}}, {name: c, quobyte: {}}, {name: d, glusterfs: {}}, {name: e, scaleIO: {}}, {name: f, storageos: {}}, {name: g, vsphereVolume: {}}, {name: h, portworxVolume: {}}, {name: i, photonPersistentDisk: {}}]}
  - create: {spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: beta.kubernetes.io/arch, operator: Exists}]}}]}
  - create: {spec.schedulerName: "A b", spec.imagePullSecrets: [{name: A_}], spec.topologySpreadConstraints: [{maxSkew: 1, topologyKey: "a b", whenUnsatisfiable: DoNotSchedule}]}
  - create: {metadata.annotations: {kubernetes.io/config.mirror: a}, spec.nodeName: a, spec.serviceAccountName: a}
  - create: {metadata.annotations: {scheduler.alpha.kubernetes.io/tolerations: "[{}]"}}
  - create: {metadata.annotations: {seccomp.security.alpha.kubernetes.io/pod: localhost/a}, spec.securityContext.seccompProfile: {type: Localhost, localhostProfile: b}}
