# A quota counts the Pods that exist, charges each new one for its requests and limits, and refuses
# one that does not fit or does not say. A dry run costs nothing, and a finished Pod only counts.
pod() { submit Pod "$1" "schedulerName: none, $2" "${@:3}"; }
sized() { container "$1" "requests: {cpu: $2, memory: $3}, limits: {cpu: $4}" "${5:-}"; }
usage() { echo "count/pods=$1 cpu=$2 limits.cpu=$3 pods=$4 requests.memory=$5"; }
pod early "containers: [$(container app)]" >&2
quota compute 'hard: {pods: 4, count/pods: 5, cpu: 2, limits.cpu: 4, requests.memory: 1Gi}'
show "at first" used compute
show "hard" get quota/compute -o 'jsonpath={.status.hard}'
show "silent" pod silent "initContainers: [$(container setup 'limits: {cpu: 1}')], containers: [$(container b), $(container a 'requests: {cpu: 1}')]"
show "invalid comes first" pod invalid "containers: [$(container A)]" | cut -c 1-80
show "dry run" pod dry "containers: [$(sized app 1 128Mi 1)]" --dry-run=server
show "dry run, too big" pod dry "containers: [$(sized app 3 2Gi 3)]" --dry-run=server
show "after the dry runs" used compute
show "two containers" pod two "containers: [$(sized a 100m 64Mi 200m), $(sized b 200m 64Mi 300m)]"
becomes "their sum" "$(usage 2 300m 500m 2 128Mi)" used compute
show "init and sidecar" pod init "initContainers: [$(sized side 100m 64Mi 100m 'restartPolicy: Always'), $(sized setup 1 64Mi 1)],
  containers: [$(sized app 100m 128Mi 2)]"
becomes "the greater phase" "$(usage 3 1400m 2600m 3 320Mi)" used compute
show "too big" pod big "containers: [$(sized app 601m 1Gi 1)]"
show "just fits" pod fits "containers: [$(sized app 600m 704Mi 1400m)]"
becomes "full" "$(usage 4 2 4 4 1Gi)" used compute
show "one more" pod more "containers: [$(sized app 0 0 0)]"
show "a namesake, when full" pod fits "containers: [$(sized app 0 0 0)]"
show "table" eval "get quota --no-headers | sed -E 's/ +[0-9]+s$//; s/  +/ | /g'"
k patch pod fits --subresource=status -p 'status: {phase: Succeeded}'
becomes "one has finished" "$(usage 4 1400m 2600m 3 320Mi)" used compute
k delete pod init
becomes "one has gone" "$(usage 3 300m 500m 2 128Mi)" used compute
k patch quota compute -p 'spec: {hard: {cpu: 100m, limits.cpu: null, requests.memory: null, count/pods: null}}'
becomes "lowered" "cpu=300m pods=2" used compute
sleep 0.3
show "over, and asks for none" pod none "containers: [$(container app 'requests: {cpu: 0}')]"
show "over, and asks for more" pod some "containers: [$(container app 'requests: {cpu: 1m}')]"
show "over, and relabelled" kubectl -n "$NS" label pod two a=b
