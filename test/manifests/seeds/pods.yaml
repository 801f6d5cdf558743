# Workloads borrow these specs, so each has a container named app.
{apiVersion: v1, kind: Pod, metadata: {name: plain, annotations: {a: b}}, spec: {containers: [{name: app, image: app}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}, finalizers: [example.com/keep], ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: "1", controller: true}]}
spec:
  serviceAccountName: manifests
  terminationGracePeriodSeconds: 30
  imagePullSecrets: [{name: registry}]
  readinessGates: [{conditionType: example.com/ready}]
  containers:
  - name: app
    image: "example.com/web:1"
    command: [serve]
    ports: [{name: http, containerPort: 80}, {name: dns, containerPort: 53, hostPort: 53, hostIP: 192.0.2.1, protocol: UDP}]
    livenessProbe: {httpGet: {path: /healthz, port: http, httpHeaders: [{name: Accept, value: a}]}, terminationGracePeriodSeconds: 5}
    readinessProbe: {tcpSocket: {port: 80}, successThreshold: 2}
    startupProbe: {grpc: {port: 81}, failureThreshold: 10}
    lifecycle: {postStart: {exec: {command: [warm]}}, preStop: {sleep: {seconds: 5}}}
status:
  phase: Running
  podIP: 192.0.2.7
  podIPs: [{ip: 192.0.2.7}]
  hostIP: 192.0.2.1
  hostIPs: [{ip: 192.0.2.1}]
  conditions: [{type: Ready, status: "True"}]
  containerStatuses: [{name: app, image: web, imageID: web, ready: true, restartCount: 0, state: {running: {startedAt: "2019-01-01T00:00:00Z"}}, user: {linux: {uid: 1, gid: 1}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: env}
spec:
  restartPolicy: Never
  activeDeadlineSeconds: 100
  nodeName: far
  containers:
  - name: app
    image: "app:1"
    envFrom: [{prefix: A_, configMapRef: {name: settings}}, {secretRef: {name: keys, optional: true}}]
    env:
    - {name: PLAIN, value: a}
    - {name: NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
    - {name: MODE, valueFrom: {configMapKeyRef: {name: settings, key: mode}}}
    - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: key}}}
status: {phase: Failed, containerStatuses: [{name: app, image: app, imageID: app, ready: false, restartCount: 0, state: {terminated: {exitCode: 1}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: sized}
spec:
  resourceClaims: [{name: gpu, resourceClaimName: gpu}, {name: nic, resourceClaimTemplateName: nic}]
  initContainers:
  - {name: setup, image: "app:1", resources: {requests: {cpu: 100m}}}
  - {name: proxy, image: "app:1", restartPolicy: Always, readinessProbe: {exec: {command: [ok]}}, ports: [{containerPort: 90, hostPort: 90}], resources: {limits: {memory: 64Mi}}}
  containers:
  - name: app
    image: "app:1"
    resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: memory, restartPolicy: RestartContainer}]
    resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: "1", memory: 1Gi, hugepages-2Mi: 4Mi, example.com/a: "1"}, claims: [{name: gpu, request: one}]}
status: {resourceClaimStatuses: [{name: nic, resourceClaimName: nic-1}]}
---
apiVersion: v1
kind: Pod
metadata: {name: pooled}
spec:
  resources: {requests: {cpu: "1", memory: 768Mi}, limits: {cpu: "2", memory: 1Gi}}
  containers: [{name: app, image: "app:1", resources: {requests: {cpu: 500m}, limits: {memory: 512Mi}}}, {name: helper, image: "app:1", resources: {}}]
---
apiVersion: v1
kind: Pod
metadata: {name: guaranteed}
spec:
  priorityClassName: manifests
  runtimeClassName: manifests
  containers: [{name: app, image: "app:1", resources: {limits: {cpu: "1", memory: 1Gi}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: files}
spec:
  containers:
  - name: app
    image: "app:1"
    volumeMounts: [{name: config, mountPath: /etc/config, subPath: a, readOnly: true, recursiveReadOnly: Enabled}, {name: keys, mountPath: /keys, subPathExpr: $(A)}]
  volumes:
  - {name: config, configMap: {name: settings, defaultMode: 256, items: [{key: a, path: a, mode: 256}]}}
  - {name: keys, secret: {secretName: keys, items: [{key: a, path: a}]}}
  - {name: about, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}, {path: memory, resourceFieldRef: {containerName: app, resource: limits.memory, divisor: 1Mi}}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: projected}
spec:
  serviceAccountName: default
  containers: [{name: app, image: "app:1"}]
  volumes:
  - name: all
    projected:
      sources:
      - serviceAccountToken: {path: token, audience: a, expirationSeconds: 600}
      - configMap: {name: settings, items: [{key: a, path: a}]}
      - secret: {name: keys, items: [{key: b, path: b}]}
      - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: disks}
spec:
  containers:
  - name: app
    image: "app:1"
    securityContext: {privileged: true}
    volumeMounts: [{name: host, mountPath: /data, mountPropagation: Bidirectional}]
    volumeDevices: [{name: claim, devicePath: /dev/a}]
  volumes:
  - {name: host, hostPath: {path: /data, type: Directory}}
  - {name: claim, persistentVolumeClaim: {claimName: data}}
  - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
  - {name: driver, csi: {driver: disk.example.com, nodePublishSecretRef: {name: keys}, volumeAttributes: {a: b}}}
  - {name: own, ephemeral: {volumeClaimTemplate: {metadata: {labels: {app: web}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: vendors}
spec:
  containers: [{name: app, image: "app:1"}]
  volumes:
  - {name: nfs, nfs: {server: example.com, path: /a}}
  - {name: iscsi, iscsi: {targetPortal: example.com, iqn: "iqn.2001-04.com.example:a", lun: 1, chapAuthSession: true, secretRef: {name: keys}, initiatorName: "iqn.2001-04.com.example:b"}}
  - {name: fc, fc: {targetWWNs: [a], lun: 1}}
  - {name: git, gitRepo: {repository: a, directory: a}}
  - {name: flex, flexVolume: {driver: example.com/a, options: {a: b}}}
  - {name: rbd, rbd: {monitors: [a], image: a}}
  - {name: azure, azureDisk: {diskName: a, diskURI: "https://example.com/a"}}
  - {name: gce, gcePersistentDisk: {pdName: a, partition: 1}}
---
apiVersion: v1
kind: Pod
metadata: {name: placed, labels: {app: web, tier: front}}
spec:
  containers: [{name: app, image: "app:1"}]
  nodeSelector: {kubernetes.io/os: linux}
  schedulingGates: [{name: example.com/wait}]
  tolerations: [{key: a, value: b, effect: NoSchedule}, {key: c, operator: Exists, effect: NoExecute, tolerationSeconds: 10}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}], matchFields: [{key: metadata.name, operator: NotIn, values: [far]}]}]
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: cores, operator: Gt, values: ["2"]}]}}]
---
apiVersion: v1
kind: Pod
metadata: {name: spread, labels: {app: web, tier: front}}
spec:
  containers: [{name: app, image: "app:1"}]
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, minDomains: 2, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [tier], nodeTaintsPolicy: Honor}
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: web}}, namespaces: [default], matchLabelKeys: [tier]}]
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 100, podAffinityTerm: {topologyKey: zone, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}, namespaceSelector: {}, mismatchLabelKeys: [tier]}}
---
apiVersion: v1
kind: Pod
metadata: {name: secure, annotations: {a: b}}
spec:
  os: {name: linux}
  hostUsers: false
  securityContext:
    {runAsUser: 1, runAsGroup: 1, runAsNonRoot: true, fsGroup: 1, fsGroupChangePolicy: Always, supplementalGroups: [2], seLinuxOptions: {level: s0},
    sysctls: [{name: net.ipv4.ip_forward, value: "1"}], seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: Localhost, localhostProfile: a}}
  containers:
  - name: app
    image: "app:1"
    securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [NET_ADMIN], drop: [ALL]}, procMount: Unmasked, seccompProfile: {type: Localhost, localhostProfile: a}}
---
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  os: {name: windows}
  hostNetwork: true
  securityContext: {windowsOptions: {hostProcess: true, runAsUserName: a, gmsaCredentialSpecName: a}}
  containers: [{name: app, image: "app:1", securityContext: {windowsOptions: {gmsaCredentialSpec: a}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: network}
spec:
  hostNetwork: true
  hostPID: true
  hostname: a
  subdomain: b
  setHostnameAsFQDN: true
  dnsPolicy: None
  dnsConfig: {nameservers: [192.0.2.1], searches: [example.com], options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 192.0.2.1, hostnames: [example.com]}]
  containers: [{name: app, image: "app:1", ports: [{containerPort: 80}]}]
