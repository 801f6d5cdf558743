# A definition waits for every instance, and each of those for every finalizer.
define_gadgets
gadget first
gadget second
k patch "$GADGET/second" --type=json -p "[{op: add, path: /metadata/finalizers/-, value: $GROUP/back-up}]"
condemn "crd/$GADGET"
follow "crd/$GADGET" "finalizer:controller-gone Gadget/$NS/first" "finalizer:controller-gone Gadget/$NS/second"
