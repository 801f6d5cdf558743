# A PVC that is lost, terminating or another Pod's rules out every node.
# shellcheck source=test/scheduler-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scheduler-lib.sh"
node a
volume lost "hostPath: {path: /srv/$NS}"
k delete "pv/$NS-lost" --wait=false
release "pv/$NS-lost"
becomes "PVC" Lost get pvc/lost -o 'jsonpath={.status.phase}'
try lost "$(mounts lost)"
claim leaving
k patch pvc/leaving --type=merge -p '{"metadata":{"finalizers":["example.com/hold"]}}'
k delete pvc/leaving --wait=false
try leaving "$(mounts leaving)"
try both "$(mounts leaving absent)"
release pvc/leaving
claim squatted-data
try squatted "volumes: [{name: data, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]"
