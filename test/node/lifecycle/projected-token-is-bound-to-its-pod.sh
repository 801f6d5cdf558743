# A Pod's tokens name its ServiceAccount and their audience, and stop working when the Pod is gone.
source "${BASH_SOURCE%/*}/../lib.sh"
k create serviceaccount robot
k create configmap extra --from-literal=a=1
pod p "$(box app "$idle" "$mounted")" 'serviceAccountName: robot,
  volumes: [{name: s, projected: {sources: [{serviceAccountToken: {path: token, audience: vault, expirationSeconds: 600}}, {configMap: {name: extra}}]}}]'
pod none "$(box app "$idle")" 'automountServiceAccountToken: false'
home=/var/run/secrets/kubernetes.io/serviceaccount
review() { kubectl create --validate=false -o "jsonpath=$3" -f - <<<"{apiVersion: authentication.k8s.io/v1, kind: TokenReview, spec: {token: '$1', audiences: [$2]}}"; }
valid() { review "$1" "$2" '{.kind}={.status.authenticated}' | sed -E 's/TokenReview=true/yes/; s/TokenReview=(false)?/no/'; }
ready p none
show "the usual files" inside p "ls $home; cat $home/namespace"
show "without automount" inside none "[ -e $home ] || echo absent"
show "projected files" inside p 'ls /s'
usual=$(inside p "cat $home/token") special=$(inside p 'cat /s/token')
show "who" review "$usual" "" '{.status.user.username} {.status.user.extra.authentication\.kubernetes\.io/pod-name} {.status.user.extra.authentication\.kubernetes\.io/node-name}'
show "the projected token, for vault" valid "$special" vault
show "for the API server" valid "$special" ""
k delete pod/p
sees "the usual token, once the Pod is gone" no valid "$usual" ""
