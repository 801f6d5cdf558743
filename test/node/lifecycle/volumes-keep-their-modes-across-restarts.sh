# What a container does to its volumes lasts for the Pod, and what it does to its root lasts for one run.
source "${BASH_SOURCE%/*}/../lib.sh"
k create configmap conf --from-literal=a=1
first='chmod 700 /s /m; chown 7:7 /s /m; touch /s/ran /m/ran /dev/shm/ran /tmp/ran; echo "192.0.2.7 added" >>/etc/hosts; exit 1'
pod again "$(box app "[ -e /s/ran ] || { $first; }; $idle" 'volumeMounts: [{name: s, mountPath: /s}, {name: m, mountPath: /m}]')" \
  'volumes: [{name: s, emptyDir: {}}, {name: m, emptyDir: {medium: Memory}}]'
pod group "$(box app "$idle" 'volumeMounts: [{name: s, mountPath: /s, subPath: a/b}, {name: m, mountPath: /m},
  {name: c, mountPath: /c, subPath: absent}]')" \
  'securityContext: {runAsUser: 1234, fsGroup: 55}, volumes: [{name: s, emptyDir: {}}, {name: m, emptyDir: {medium: Memory}},
  {name: c, configMap: {name: conf}}]'
pod onfile "$(box app "$idle" 'volumeMounts: [{name: s, mountPath: /etc/passwd}]')" "$scratch, restartPolicy: Never"
pod silent "$(box app 'echo done' 'terminationMessagePath: /s/message, '"$mounted")" "$scratch, restartPolicy: Never"
sees restarted 'app running, ready, restarts 1, last terminated Error 1' containers again
show volumes inside again 'stat -c "%n %u %a" /s /m; ls /s/ran /m/ran /dev/shm/ran /tmp/ran 2>/dev/null; true'
show "hosts is written again" inside again 'grep added /etc/hosts || echo yes'
ready group
show fsGroup inside group 'stat -c "%n %g %a" /s /m /c; touch /s/x /m/x; stat -c %g /s/x /m/x; id -G'
sees "a message file in a volume" 'app terminated Completed 0' containers silent
wait_seconds=15 sees "a folder over a file" 'app terminated StartError 128' containers onfile
