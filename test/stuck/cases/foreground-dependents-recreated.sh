# A controller makes blocking dependents faster than the collector deletes them.
# Reference only: Kinship's collector outruns any script.
# Alone: it keeps the collector busy.
configmap parent
blocking="ownerReferences: [$(owner configmap/parent "blockOwnerDeletion: true")]"
configmap anchor "finalizers: [$GROUP/keep], $blocking"
condemn configmap/parent --cascade=foreground
sleep 1 # Timestamps count whole seconds.
breed() { for _ in {1..150}; do echo "--- {apiVersion: v1, kind: ConfigMap, metadata: {generateName: child-, $blocking}}"; done | sed 's/^--- /---\n/' | kubectl -n "$NS" create -f - >/dev/null; }
breed
while [[ $(state configmap/parent) == terminating ]]; do if (($(count configmaps) < 300)); then breed; else sleep 1; fi; done &
release configmap/anchor
follow configmap/parent "dependents-recreated ConfigMap/$NS/parent"
wait
