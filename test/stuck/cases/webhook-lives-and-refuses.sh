# A live webhook refuses Pod updates, so a finished Pod keeps its Job's tracking finalizer.
# Reference only: Kinship calls no admission webhook.
openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -subj /CN=deny -addext subjectAltName=IP:127.0.0.1 -days 1 2>/dev/null
timeout 400 "$STUCK/deny" certificate key &
server=$!
trap 'kill $server; k delete validatingwebhookconfiguration "$NS"; condemn "namespace/$NS"' EXIT
await 1 grep -c . port
idle_job report "backoffLimit: 0"
worker=$(pending_pod idle=report)
webhook UPDATE pods "url: 'https://127.0.0.1:$(<port)', caBundle: $(base64 -w 0 certificate)"
refused label "$worker" trial=1
end_pod "$worker" 0
condemn "$worker"
follow "$worker" "webhook-unavailable:suspected ValidatingWebhookConfiguration//$NS"
