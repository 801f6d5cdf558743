# Helm keeps a CRD only if the stored manifest says so, and audit falls silent only then.
mkdir -p chart/templates
echo '{apiVersion: v2, name: gadgets, version: 1.0.0}' >chart/Chart.yaml
cat >chart/templates/crd.yaml <<YAML
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: $GADGET
  {{- if .Values.keep }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
spec: {group: $GROUP, scope: Namespaced, names: {kind: Gadget, plural: gadgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}
YAML
at_risk() { kinship audit -A -o json "$@" >audit.json && { grep -c "\"CustomResourceDefinition//$GADGET\"" audit.json || true; }; }
install_and_annotate() {
  helm install gadgets ./chart -n "$NS"
  await 0 count "$GADGET"
  create "{apiVersion: $GROUP/v1, kind: Gadget, metadata: {name: main}}"
  k annotate "crd/$GADGET" helm.sh/resource-policy=keep
  await 1 at_risk
}

install_and_annotate
helm uninstall gadgets -n "$NS"
await gone state "crd/$GADGET"

install_and_annotate
helm upgrade gadgets ./chart -n "$NS" --set keep=true
await 0 at_risk
# The record decides, even where kubectl wrote the live annotation, and in a snapshot too.
k annotate "crd/$GADGET" helm.sh/resource-policy-
k annotate "crd/$GADGET" helm.sh/resource-policy=keep
await 0 at_risk
kinship snapshot -A -o saved.yaml
await 0 at_risk --from saved.yaml
helm uninstall gadgets -n "$NS"
await live state "$GADGET/main"
k delete "crd/$GADGET"
