# `kubectl delete -f` still finds an instance that directly follows its CRD.
cat >widgets.yaml <<YAML
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com},
  spec: {group: $NS.example.com, scope: Namespaced, names: {plural: widgets, kind: Widget},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
---
{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: sample}}
YAML
apply() { k apply -f widgets.yaml && echo applied; } # The first try finds no such kind.
becomes "" applied apply >/dev/null
k delete -f widgets.yaml
echo "exit status $?"
