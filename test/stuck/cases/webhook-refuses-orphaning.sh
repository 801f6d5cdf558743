# A dead webhook keeps the collector from taking the owner's reference off a dependent.
k create serviceaccount parent
configmap child "finalizers: [$GROUP/keep], ownerReferences: [$(owner serviceaccount/parent)]"
webhook UPDATE configmaps
refused label configmap/child trial=1
condemn serviceaccount/parent --cascade=orphan
follow serviceaccount/parent "webhook-unavailable:down ValidatingWebhookConfiguration//$NS"
await live state configmap/child
release configmap/child
