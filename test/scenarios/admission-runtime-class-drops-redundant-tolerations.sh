# A RuntimeClass that has a scheduling section merges its tolerations with the Pod's, and drops each that another one covers.
class() { k create -f - <<<"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: $NS-$1}, handler: runc, $2}"; }
tolerations() {
  submit Pod app "runtimeClassName: $NS-$1, tolerations: [$2], containers: [$(container app)]" --dry-run=server \
    -o 'jsonpath={range .spec.tolerations[*]}{.key}/{.operator}/{.value}/{.effect}/{.tolerationSeconds} {end}' |
    sed -E 's|node.kubernetes.io/[^ ]* ||g; s/ $//'
}
class plain ""
class empty "scheduling: {}"
class tolerant "scheduling: {tolerations: [{key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 60}]}"
twice="{key: c, operator: Exists}, {key: c, operator: Exists}"
becomes "" "a/Equal/b/NoExecute/60" tolerations tolerant "" >/dev/null # Kubernetes' admission reads from a cache.
show "no scheduling" tolerations plain "$twice"
show "empty scheduling" tolerations empty "$twice"
show "everything, last" tolerations tolerant "{key: c, value: d, effect: NoSchedule}, {operator: Exists}"
show "any key, of another effect" tolerations tolerant "{operator: Exists, effect: NoSchedule}"
show "any value" tolerations tolerant "{key: a, operator: Exists}"
show "another value" tolerations tolerant "{key: a, operator: Equal, value: c}"
show "for longer" tolerations tolerant "{key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 90}"
show "for less long" tolerations tolerant "{key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 30}"
show "for ever, with no operator" tolerations tolerant "{key: a, value: b, effect: NoExecute}"
show "for less long, with no operator" tolerations tolerant "{key: a, value: b, effect: NoExecute, tolerationSeconds: 30}"
k delete runtimeclass "$NS-plain" "$NS-empty" "$NS-tolerant"
