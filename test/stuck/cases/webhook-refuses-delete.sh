# A dead webhook refuses to let a namespace's content be deleted, and its finalizer be removed.
configmap kept "finalizers: [$GROUP/keep]"
webhook "DELETE, UPDATE" configmaps
refused delete configmap/kept
condemn "namespace/$NS"
follow "namespace/$NS" "webhook-unavailable:down ValidatingWebhookConfiguration//$NS" "finalizer:controller-gone ConfigMap/$NS/kept"
