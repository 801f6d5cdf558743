# A changed ConfigMap reaches a mounted folder when the kubelet next looks at the Pod, but never a subPath or a variable.
source "${BASH_SOURCE%/*}/../lib.sh"
k create configmap settings --from-literal=shade=red --from-literal=old=1
pod p "$(box app "$idle" 'envFrom: [{configMapRef: {name: settings}}], volumeMounts: [{name: c, mountPath: /whole}, {name: c, mountPath: /one/shade, subPath: shade},
  {name: o, mountPath: /optional}, {name: s, mountPath: /s}, {name: s, mountPath: /part, subPathExpr: "by/$(shade)"}]')" \
  'volumes: [{name: c, configMap: {name: settings}}, {name: o, secret: {secretName: late, optional: true}}, {name: s, emptyDir: {}}]'
nudged() { k annotate pod/p "nudge=$RANDOM" --overwrite 2>/dev/null && inside p "$1"; } # or it takes up to 90 s
ready p
show "files" inside p 'ls /whole; readlink /whole/shade'
show "optional files" inside p 'ls /optional | wc -l'
show "subPathExpr" inside p 'touch /part/file; find /s -type f'
k patch configmap/settings -p 'data: {shade: blue, old: null, new: "1"}'
k create secret generic late --from-literal=word=sesame
sees "in the folder" blue nudged 'cat /whole/shade'
show "files" inside p 'ls /whole'
show "under subPath" inside p 'cat /one/shade'
show "variable" inside p 'echo $shade'
sees "the optional Secret" sesame nudged 'cat /optional/word'
k delete configmap/settings
stays "after the ConfigMap is deleted" nudged 'cat /whole/shade'
show "containers" containers p
