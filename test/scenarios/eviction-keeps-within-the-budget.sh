# An eviction deletes a Pod only as far as its one budget allows. Pods that serve nobody go for free.
pod() {
  k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1, labels: {app: $2}, $3}, spec: {containers: [{name: app, image: 'app:1'}], $4}}"
}
budget() { k create -f - <<<"{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: $1}, spec: {selector: {matchLabels: {app: $2}}, $3}}"; }
status() { get "pdb/$1" -o 'jsonpath=healthy={.status.currentHealthy} allowed={.status.disruptionsAllowed} disrupted={.status.disruptedPods}'; }
# evict POD [FIELDS [QUERY [FLAG]]]
evict() {
  kubectl create --raw "/api/v1/namespaces/$NS/pods/$1/eviction${3:+?$3}" ${4:+"$4"} -f - \
    <<<"{\"apiVersion\": \"policy/v1\", \"kind\": \"Eviction\", \"metadata\": {\"name\": \"$1\"}${2:+, $2}}"
}
cause() { evict "$1" "" "" -v=8 2>&1 | grep -o -m 1 'The disruption budget [^"\]*'; }
unready='annotations: {kinship.dev/ready: "false"}'
pod a web "finalizers: [example.com/hold]"
pod b web
pod c web
pod sick web "$unready"
pod sicker web "$unready"
pod waiting web "finalizers: [example.com/hold]" "nodeSelector: {example.com/absent: label}"
pod free other
becomes "running" 6 count pods --field-selector status.phase=Running
budget web web "minAvailable: 2"
becomes "budget" "healthy=3 allowed=1 disrupted=" status web
show "dry run" evict a "" dryRun=All
show "dry run in the body" evict a '"deleteOptions": {"dryRun": ["All"]}'
show "after those" eval "state pod/a; status web"
show "a" evict a
becomes "budget" "healthy=2 allowed=0 disrupted=" status web
show "a again" evict a
show "b" evict b
show "because" cause b
show "a Pending Pod" evict waiting
show "its condition" get pod/waiting -o 'jsonpath={range .status.conditions[?(@.type=="DisruptionTarget")]}{.status} {.reason} {.message}{end}'
show "an unready Pod, while the budget holds" evict sick
k patch pdb/web --type=merge -p '{"spec":{"minAvailable":3}}'
becomes "desired" 3 get pdb/web -o 'jsonpath={.status.desiredHealthy}'
show "an unready Pod, once it is broken" evict sicker
k patch pdb/web --type=merge -p '{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}'
show "with AlwaysAllow" evict sicker
budget second web "minAvailable: 0"
show "under two budgets" evict b
show "a wrong UID" evict free '"deleteOptions": {"preconditions": {"uid": "other"}}'
configmap boss
pod bossed bossed "ownerReferences: [$(owner configmap/boss 'controller: true')]"
k wait --for=condition=Ready pod/bossed
budget bossed bossed "maxUnavailable: 1"
becomes "a budget that cannot be worked out" SyncFailed get pdb/bossed -o 'jsonpath={.status.conditions[*].reason}'
k patch pdb/bossed --subresource=status --type=merge -p '{"status":{"observedGeneration":1}}'
show "refuses because" cause bossed
show "under none" evict free
show "a missing Pod" evict absent
release pod/a
release pod/waiting
becomes "left" "b bossed c" get pods -o 'jsonpath={.items[*].metadata.name}'
