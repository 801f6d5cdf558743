# A dead webhook refuses the update that would remove a built-in finalizer.
bound_claim data
webhook UPDATE persistentvolumeclaims
refused label pvc/data trial=1
condemn pvc/data
follow pvc/data "webhook-unavailable:down ValidatingWebhookConfiguration//$NS"
