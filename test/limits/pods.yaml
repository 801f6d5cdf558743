apiVersion: v1
kind: Pod
metadata: {name: over}
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: example.com/busybox:1
    command: [dd, if=/dev/zero, of=/dev/null, bs=200M, count=1]
    resources: {limits: {memory: 16Mi}}
---
apiVersion: v1
kind: Pod
metadata: {name: tiny}
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: example.com/busybox:1
    resources: {limits: {memory: 100Ki}}
---
# Only the first run goes over the limit. Its shell would carry on if the kernel killed only dd.
apiVersion: v1
kind: Pod
metadata: {name: child}
spec:
  volumes: [{name: state, emptyDir: {}}]
  containers:
  - name: main
    image: example.com/busybox:1
    command: [sh, -c, 'mkdir /state/ran && dd if=/dev/zero of=/dev/null bs=200M count=1; sleep 3600']
    securityContext: {runAsUser: 1500}
    volumeMounts: [{name: state, mountPath: /state}]
    resources: {limits: {memory: 16Mi}}
---
apiVersion: v1
kind: Pod
metadata: {name: within}
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: example.com/busybox:1
    command: [sh, -c, 'dd if=/dev/zero of=/dev/null bs=32M count=1 && sleep 3600']
    resources: {requests: {memory: 16Mi}, limits: {memory: 64Mi, cpu: 500m}}
---
apiVersion: v1
kind: Pod
metadata: {name: shared}
spec:
  restartPolicy: Never
  shareProcessNamespace: true
  containers:
  - name: main
    image: example.com/busybox:1
    command: [sh, -c, 'tail -f /dev/null >/dev/null 2>&1 &']
  - name: watcher
    image: example.com/busybox:1
    command: [sleep, '3600']
