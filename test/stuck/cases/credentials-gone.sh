# The controller lives, but the Secret that the object names and the controller's account went first.
define_gadgets
k create serviceaccount operator
operator 1 "serviceAccountName: operator"
gadget main "spec: {credentialsSecretRef: {name: cloud}}"
k delete serviceaccount/operator
condemn "$GADGET/main"
finish_gadget_after live state serviceaccount/operator
follow "$GADGET/main" "finalizer:credentials-gone Gadget/$NS/main"
await live state serviceaccount/operator
k delete "crd/$GADGET"
