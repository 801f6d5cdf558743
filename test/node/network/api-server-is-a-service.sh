# A Pod reaches the API server as kubernetes.default.svc, at the address in its variables, and is known there by its token.
source "${BASH_SOURCE%/*}/../lib.sh"
k create role reader --verb=get --resource=configmaps
k create rolebinding reader --role=reader --serviceaccount="$NS:default"
k create configmap note --from-literal=word=sesame
pod client "$(box app "$idle")"
ready client
ask() {
  inside client "timeout 20 wget -qO- --header \"Authorization: Bearer \$(cat /var/run/secrets/kubernetes.io/serviceaccount/token)\" https://$1/api/v1/namespaces/$NS/$2" |
    grep -oE 'sesame|40[0-9] [A-Za-z]+|bad address'
}
sees "by name" sesame ask kubernetes.default.svc configmaps/note
show "by variables" ask '$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT' configmaps/note
show "what it may not read" ask kubernetes.default secrets
address=$(kubectl -n default get service/kubernetes -o 'jsonpath={.spec.clusterIP}')
show "variables" inside client "echo \$KUBERNETES_SERVICE_HOST \$KUBERNETES_SERVICE_PORT | sed s/$address/CLUSTER-IP/"
