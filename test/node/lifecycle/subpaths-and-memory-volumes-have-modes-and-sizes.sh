# A new subPath has its volume's mode and group. An emptyDir in memory keeps to its size. A token is private if the Pod has one user.
source "${BASH_SOURCE%/*}/../lib.sh"
mounts='volumeMounts: [{name: m, mountPath: /m}, {name: s, mountPath: /sub, subPath: a/b}, {name: k, mountPath: /k}]'
volumes='volumes: [{name: m, emptyDir: {medium: Memory, sizeLimit: 1Mi}}, {name: s, emptyDir: {}},
  {name: k, downwardAPI: {items: [{path: d/name, fieldRef: {fieldPath: metadata.name}}]}}]'
pod user "$(box app "$idle" "$mounts")" "$volumes, securityContext: {runAsUser: 1234}"
pod group "$(box app "$idle" "$mounts")" "$volumes, securityContext: {fsGroup: 4000}"
pod link "$(box app "$idle" 'volumeMounts: [{name: s, mountPath: /s, subPath: out}]')" \
  "$scratch, initContainers: [$(box link 'ln -s /tmp /s/out' "$mounted")]"
ready user group
for name in user group; do
  for file in /m /sub /k /k/d /k/d/name /dev/shm /dev/termination-log /var/run/secrets/kubernetes.io/serviceaccount/token; do
    show "$name's ${file##*/}" inside $name "stat -L -c '%A %u %g' $file"
  done
done
show "too much for the memory volume" inside user 'head -c 2000000 /dev/zero >/m/large 2>/dev/null || echo full'
sees "a subPath that leads out of its volume" "0/1 CreateContainerConfigError" row link
