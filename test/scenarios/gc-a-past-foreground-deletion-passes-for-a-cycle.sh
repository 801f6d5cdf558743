# The collector unblocks an object whose dependent is in foreground deletion, in case they form a cycle.
# It does so even when that deletion has finished, and only another finalizer keeps the dependent.
for past in background foreground; do
  configmap "$past-top"
  configmap "$past-middle" "ownerReferences: [$(owner "cm/$past-top" 'blockOwnerDeletion: true')]"
  configmap "$past-held" "finalizers: [example.com/hold], ownerReferences: [$(owner "cm/$past-middle" 'blockOwnerDeletion: true')]"
  k delete "cm/$past-held" --cascade=$past --wait=false
  becomes "finalizers after $past deletion" '["example.com/hold"]' get "cm/$past-held" -o 'jsonpath={.metadata.finalizers}'
  k delete "cm/$past-top" --cascade=foreground --wait=false
done
becomes "owner above a past foreground deletion" gone state cm/foreground-top
stays "owner above a past background deletion" state cm/background-top
release cm/background-held
release cm/foreground-held
