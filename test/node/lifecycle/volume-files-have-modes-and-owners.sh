# A volume's files belong to root and have the modes asked for, so another user cannot read a 0400 Secret until fsGroup lets it.
source "${BASH_SOURCE%/*}/../lib.sh"
k create secret generic login --from-literal=word=sesame
k create configmap tools --from-literal=plain=x --from-literal=tool=$'#!/bin/sh\necho ran'
mounts='volumeMounts: [{name: s, mountPath: /s}, {name: k, mountPath: /k}, {name: c, mountPath: /c}]'
volumes='volumes: [{name: s, emptyDir: {}}, {name: k, secret: {secretName: login, defaultMode: 256}},
  {name: c, configMap: {name: tools, items: [{key: plain, path: plain}, {key: tool, path: tool, mode: 493}]}}]'
pod user "$(box app "$idle" "$mounts"), $(box other "$idle" "$mounts, securityContext: {runAsUser: 2345}")" "$volumes, securityContext: {runAsUser: 1234, runAsGroup: 1234}"
pod group "$(box app "$idle" "$mounts")" "$volumes, securityContext: {runAsUser: 1234, runAsGroup: 1234, fsGroup: 4000}"
ready user group
for name in user group; do
  inside $name/app 'umask 077; echo mine >/s/new' >&2
  for file in /k/word /c/plain /c/tool /var/run/secrets/kubernetes.io/serviceaccount/token /s /s/new; do
    show "$name's ${file##*/}" inside $name/app "ls -ldnL $file | awk '{print substr(\$1, 1, 10), \$3, \$4}'"
  done
  show "$name reads the Secret" inside $name/app 'cat /k/word 2>/dev/null || echo denied'
done
show "running the tool" inside user/app /c/tool
show "another container's user reads the private file" inside user/other 'cat /s/new 2>/dev/null || echo denied'
