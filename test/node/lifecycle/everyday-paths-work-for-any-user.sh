# What images count on: a user other than root reopens its output, nested and file mounts land, and a missing working directory is made.
source "${BASH_SOURCE%/*}/../lib.sh"
k create configmap conf --from-literal=hosts='192.0.2.7 mine' --from-literal=motd=hello
pod user "$(box app "echo out >/dev/stdout; echo out >/dev/stderr; echo out >/proc/1/fd/1; $idle" 'workingDir: /not/there')" \
  'securityContext: {runAsUser: 1234, runAsGroup: 1234}'
pod mounts "$(box app "$idle" 'volumeMounts: [{name: t, mountPath: /s/in/ner/}, {name: s, mountPath: s},
  {name: c, mountPath: /etc/hosts, subPath: hosts}, {name: c, mountPath: /bin/motd, subPath: motd}, {name: m, mountPath: /dev/shm}]')" \
  'volumes: [{name: s, emptyDir: {}}, {name: t, emptyDir: {}}, {name: c, configMap: {name: conf}},
  {name: m, emptyDir: {medium: Memory, sizeLimit: 128Mi}}]'
pod link "$(box app "$idle" 'volumeMounts: [{name: s, mountPath: /s, subPath: out/etc}]')" \
  "$scratch, initContainers: [$(box init 'ln -s / /s/out' "$mounted")]"
pod inner "$(box app "$idle" 'volumeMounts: [{name: s, mountPath: /s, subPath: in/new}]')" \
  "$scratch, initContainers: [$(box init 'mkdir /s/real; ln -s real /s/in' "$mounted")]"
ready user mounts inner
sees logs 'out out out' logs user
show "working directory" inside user 'pwd; stat -c "%u %a" . /; echo $HOME; umask'
show "exec reopens its output" inside user 'echo out >/dev/stdout'
show devices inside user 'ls /dev | grep -vx core'
show nested inside mounts 'touch /s/in/ner/x; find /s'
show files inside mounts 'cat /etc/hosts; echo; cat /bin/motd'
show shm inside mounts 'df -k /dev/shm | awk "NR == 2 {print \$2}"'
show "programs run from volumes" inside mounts 'for d in /s /dev/shm; do cp /bin/busybox $d/echo; $d/echo yes; done'
show "a folder of the image is renamed" inside mounts 'mv /root /home && ls -d /home'
sees "a link out of the volume" 'init terminated Completed 0, ready; app waiting CreateContainerConfigError' containers link
