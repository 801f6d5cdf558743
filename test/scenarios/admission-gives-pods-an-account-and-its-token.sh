# A new Pod gets an account, its token and its pull secrets, and tolerates a lost node for a while. It is
# refused if its account is missing, or forbids one of its Secrets.
pod() { kubectl -n "$NS" create --dry-run=server -o "jsonpath=$2" -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {$1}}" 2>&1 | sed -E 's/kube-api-access-[a-z0-9]{5}/TOKEN/g'; }
account() { k create -f - <<<"{apiVersion: v1, kind: ServiceAccount, $1}"; }
main='containers: [{name: main, image: "web:1"}]'
show "account" pod "$main" '{.spec.serviceAccountName} {.spec.serviceAccount}'
show "volume" pod "$main" '{.spec.volumes}'
show "mounts" pod "$main, initContainers: [{name: init, image: 'web:1'}]" '{.spec.initContainers[0].volumeMounts} {.spec.containers[0].volumeMounts}'
show "own mount at the path" pod "volumes: [{name: own, emptyDir: {}}], containers: [{name: main, image: 'web:1',
  volumeMounts: [{name: own, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}]" '{.spec.volumes[*].name}'
account "metadata: {name: quiet}, automountServiceAccountToken: false, imagePullSecrets: [{name: registry}]"
becomes "account that mounts nothing" "[] registry" pod "$main, serviceAccountName: quiet" '[{.spec.volumes[*].name}] {.spec.imagePullSecrets[*].name}'
show "Pod that overrides it" pod "$main, serviceAccountName: quiet, automountServiceAccountToken: true, imagePullSecrets: [{name: own}]" \
  '[{.spec.volumes[*].name}] {.spec.imagePullSecrets[*].name}'
show "missing account" pod "$main, serviceAccountName: nobody" '{.kind}'
account "metadata: {name: strict, annotations: {kubernetes.io/enforce-mountable-secrets: 'true'}}, secrets: [{name: listed}]"
becomes "listed Secret" Pod pod "$main, serviceAccountName: strict, volumes: [{name: s, secret: {secretName: listed}}]" '{.kind}'
show "unlisted Secret" pod "$main, serviceAccountName: strict, volumes: [{name: s, secret: {secretName: other}}]" '{.kind}'
show "unlisted Secret in the environment" pod "serviceAccountName: strict, containers: [{name: main, image: 'web:1',
  env: [{name: WORD, valueFrom: {secretKeyRef: {name: other, key: word}}}]}]" '{.kind}'
show "tolerations" pod "$main" '{.spec.tolerations}'
show "own toleration" pod "$main, tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists}]" '{.spec.tolerations[*].key} {.spec.tolerations[*].tolerationSeconds}'
authority() { get cm/kube-root-ca.crt -o 'jsonpath={.data.ca\.crt}' | head -n 1; }
becomes "root CA" "-----BEGIN CERTIFICATE-----" authority
k patch cm/kube-root-ca.crt -p '{"data":{"ca.crt":"spoiled"}}'
becomes "root CA, after an edit" "-----BEGIN CERTIFICATE-----" authority
k delete cm/kube-root-ca.crt --wait=false
becomes "root CA, after a delete" "-----BEGIN CERTIFICATE-----" authority
show "the API server's Service" kubectl -n default get svc/kubernetes -o 'jsonpath={.metadata.labels} {.spec.clusterIP} {.spec.ports[0].name}:{.spec.ports[0].port}'
