# A custom kind has routes only in its own scope. Discovery hides its write verbs while it terminates.
group=$NS.example.com
k create -f - <<EOF
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: lamps.$group}
spec:
  group: $group
  scope: Namespaced
  names: {kind: Lamp, plural: lamps}
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object}}}]
EOF
becomes "served, count" 0 count "lamps.$group"
k create -f - <<<"{apiVersion: $group/v1, kind: Lamp, metadata: {name: held, finalizers: [example.com/hold]}}"
show "delete in all namespaces" k delete --raw "/apis/$group/v1/lamps"
show "delete the status" k delete --raw "/apis/$group/v1/namespaces/$NS/lamps/held/status"
verbs() { kubectl api-resources --api-group "$group" -o wide --no-headers | awk '{print $NF}'; }
show "verbs" verbs
k delete "crd/lamps.$group" --wait=false
becomes "verbs, terminating" delete,deletecollection,get,list,watch verbs
show "release" release "lamps.$group/held"
becomes "CRD" gone state "crd/lamps.$group"
