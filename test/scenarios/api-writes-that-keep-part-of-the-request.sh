# A review keeps the status that was sent, and a write to a status comes to manage no metadata.
show "a refused token's review" kubectl create -o 'jsonpath={.status}' -f - <<END
{apiVersion: authentication.k8s.io/v1, kind: TokenReview, spec: {token: none}, status: {authenticated: true, user: {username: sent}}}
END

kubectl create -f - >/dev/null <<END
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: $NS}, spec: {attacher: a, nodeName: a, source: {persistentVolumeName: a}}}
END
show "an attachment's managers" kubectl patch volumeattachment "$NS" --subresource status --type merge --dry-run=server \
  -p '{"metadata":{"finalizers":["example.com/keep"]}}' -o 'jsonpath={.metadata.managedFields[*].manager}'
kubectl delete volumeattachment "$NS" >/dev/null
