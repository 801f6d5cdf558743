# A stale UID or resourceVersion is refused by scale, status, binding and eviction, and a current one is accepted.
try() { kubectl -n "$NS" "$@" 2>&1 | sed -E 's/\([0-9]+\)/(N)/g; s|Key: [^,]*|Key: KEY|; s/ResourceVersion: [0-9]+/ResourceVersion: N/'; }
outcome() { if kubectl -n "$NS" "$@" >/dev/null 2>&1; then echo accepted; else echo refused; fi; }
k create deployment web --image=example.com/app:1 --replicas=0
for stale in '"uid":"other"' '"resourceVersion":"1"'; do
  show "patch scale, $stale" try patch deployment/web --subresource scale --type=merge -p "{\"metadata\":{$stale},\"spec\":{\"replicas\":1}}"
  show "put scale, $stale" outcome replace --raw "/apis/apps/v1/namespaces/$NS/deployments/web/scale" -f - \
    <<<"{\"apiVersion\":\"autoscaling/v1\",\"kind\":\"Scale\",\"metadata\":{\"name\":\"web\",$stale},\"spec\":{\"replicas\":1}}"
  show "patch status, $stale" outcome patch deployment/web --subresource status --type=merge -p "{\"metadata\":{$stale},\"status\":{\"collisionCount\":3}}"
done
show "replicas" get deployment/web -o 'jsonpath={.spec.replicas}'

k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {schedulerName: nobody, containers: [{name: main, image: example.com/app:1}]}}"
post() { "$1" create --raw "/api/v1/namespaces/$NS/pods/p/$2" -f - <<<"$3"; }
evict() { post try "eviction$2" "{\"apiVersion\":\"policy/v1\",\"kind\":\"Eviction\",\"metadata\":{\"name\":\"p\"},\"deleteOptions\":{\"preconditions\":{$1}}}"; }
for stale in '"uid":"other"' '"resourceVersion":"1"'; do
  show "bind, $stale" post outcome binding "{\"apiVersion\":\"v1\",\"kind\":\"Binding\",\"metadata\":{\"name\":\"p\",$stale},\"target\":{\"name\":\"node-1\"}}"
  show "evict, $stale" evict "$stale" ""
  show "evict as a dry run, $stale" evict "$stale" "?dryRun=All"
done
show "conditions" get pod/p -o 'jsonpath={.status.conditions[*].type}'
show "evict, current" evict "\"resourceVersion\":\"$(get pod/p -o 'jsonpath={.metadata.resourceVersion}')\"" ""
becomes "Pod" gone state pod/p
