# readOnlyRootFilesystem leaves only volumes and /dev/shm writable. ConfigMap and Secret volumes are always read-only.
source "${BASH_SOURCE%/*}/../lib.sh"
k create configmap c --from-literal=a=1
k create secret generic k --from-literal=a=1
mounts='volumeMounts: [{name: s, mountPath: /s}, {name: s, mountPath: /ro, readOnly: true}, {name: c, mountPath: /c, readOnly: false}, {name: k, mountPath: /k}]'
pod p "$(box open "$idle" "$mounts"), $(box locked "$idle" "$mounts, securityContext: {readOnlyRootFilesystem: true}")" \
  'volumes: [{name: s, emptyDir: {}}, {name: c, configMap: {name: c}}, {name: k, secret: {secretName: k}}]'
ready p
writable='for d in / /etc /tmp /dev/shm /s /ro /c /k /var/run/secrets/kubernetes.io/serviceaccount; do touch $d/probe 2>/dev/null && echo $d; done; true'
show "open may write in" inside p/open "$writable"
show "locked may write in" inside p/locked "$writable"
show "the error" inside p/locked 'touch /tmp/x 2>&1 | sed "s/.*: //"'
inside p/open 'for d in /tmp /dev/shm /s; do touch $d/mark; done' >&2
show "locked sees what open wrote in" inside p/locked 'for d in /tmp /dev/shm /s /ro; do [ -e $d/mark ] && echo $d; done; true'
