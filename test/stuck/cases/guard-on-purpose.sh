# A healthy controller says that it waits for something, so its finalizer is left alone.
define_gadgets
operator 1
gadget main "status: {conditions: [{type: DeletionIsBlocked, status: 'True', reason: ObjectHasDependents, message: pool replicas still has images}]}"
condemn "$GADGET/main"
leave "$GADGET/main" "finalizer:guarded Gadget/$NS/main"
release "$GADGET/main"
k delete "crd/$GADGET"
