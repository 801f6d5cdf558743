# A finished Pod still holds its claim. The volume is retained before the Pod is deleted.
bound_claim data Delete
pod report "" "restartPolicy: Never, $(mounts data)"
await Succeeded get pod/report -o 'jsonpath={.status.phase}'
condemn pvc/data
follow pvc/data "claim-in-use Pod/$NS/report"
await Released/Retain get "pv/$NS" -o 'jsonpath={.status.phase}/{.spec.persistentVolumeReclaimPolicy}'
