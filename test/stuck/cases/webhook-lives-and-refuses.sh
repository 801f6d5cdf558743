# A live webhook refuses Pod updates, so a finished Pod keeps its Job's tracking finalizer.
# shellcheck source=test/admission-lib.sh
source "$STUCK/../admission-lib.sh"
serve_webhook
answer deny '{"allowed": false, "status": {"message": "Pods are frozen"}}'
trap 'kill $server; k delete validatingwebhookconfiguration "$NS"; condemn "namespace/$NS"' EXIT
idle_job report "backoffLimit: 0"
worker=$(pending_pod idle=report)
webhook UPDATE pods "url: 'https://127.0.0.1:$(<port)/deny', caBundle: $(base64 -w 0 certificate)"
refused label "$worker" trial=1
end_pod "$worker" 0
condemn "$worker"
follow "$worker" "webhook-unavailable:suspected ValidatingWebhookConfiguration//$NS"
