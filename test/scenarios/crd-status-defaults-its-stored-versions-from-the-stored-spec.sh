# A write to a definition's status that has no stored versions gets them from the spec that is stored, not the one that was sent.
crd=widgets.$NS.example.com
kubectl create -f - >/dev/null <<END
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: $crd}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
END
kubectl wait --for condition=Established "crd/$crd" >/dev/null

stored_after() { kubectl patch crd "$crd" --subresource status --type merge --dry-run=server -p "$1" -o 'jsonpath={.status.storedVersions}'; }
show "none sent" stored_after '{"status":{"storedVersions":null}}'
show "none sent, and no versions in the spec" stored_after '{"spec":{"versions":null},"status":{"storedVersions":null}}'
kubectl delete crd "$crd" >/dev/null
