# A volume waits for its claim. The Pod that will hold the claim, once that is deleted, is a cause too.
bound_claim data
pod writer "" "$(mounts data)"
scheduled writer
condemn "pv/$NS"
follow "pv/$NS" "volume-bound PersistentVolumeClaim/$NS/data" "claim-in-use Pod/$NS/writer"
