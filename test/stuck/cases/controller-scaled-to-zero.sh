# The finalizer's controller is still installed, but does not run: starting it comes before any removal.
define_gadgets
operator 0
gadget main
condemn "$GADGET/main"
finish_gadget_after 1 get "deployment/$NS-operator" -o 'jsonpath={.spec.replicas}'
follow "$GADGET/main" "finalizer:controller-down Gadget/$NS/main"
await 1 get "deployment/$NS-operator" -o 'jsonpath={.spec.replicas}'
k delete "crd/$GADGET"
