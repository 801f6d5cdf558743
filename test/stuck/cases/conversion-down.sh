# A dead conversion webhook keeps the namespace controller from listing a kind.
# Alone: it stalls the collector, and may hold every namespace.
define_gadgets v2
create "{apiVersion: $GROUP/v1, kind: Gadget, metadata: {name: main}}"
k patch "crd/$GADGET" --type=merge -p "spec: {conversion: {strategy: Webhook,
  webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: $NS, name: absent}}}}}"
unreadable() { get "$GADGET" --request-timeout=5s &>/dev/null || echo yes; }
await yes unreadable
condemn "namespace/$NS"
follow "namespace/$NS" "conversion-unavailable CustomResourceDefinition//$GADGET"
k delete "crd/$GADGET"
