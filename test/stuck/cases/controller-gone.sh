# A namespace is held by a finalizer whose controller was removed first.
define_gadgets
gadget main
condemn "namespace/$NS"
await terminating state "$GADGET/main"
follow "namespace/$NS" "finalizer:controller-gone Gadget/$NS/main"
k delete "crd/$GADGET"
