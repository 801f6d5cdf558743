# activeDeadlineSeconds fails a Pod whatever its restart policy and exit code, even one that never started.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
pod runs "$(box app "$idle")"
pod waits "$(box app "$idle" 'envFrom: [{configMapRef: {name: absent}}]')" "activeDeadlineSeconds: 5"
ready runs
k patch pod/runs -p 'spec: {activeDeadlineSeconds: 1}'
sees "runs's phase" "Failed DeadlineExceeded" phase runs
show "message" field runs '{.status.message}'
sees "runs's containers" "app terminated Completed 0" containers runs
show "runs's row" row runs
sees "runs's conditions" "ContainersReady=False(PodFailed) Initialized=True PodReadyToStartContainers=False PodScheduled=True Ready=False(PodFailed)" conditions runs
sees "runs's Events" "Created DeadlineExceeded Killing Pulled Started" events runs
sees "waits's phase" "Failed DeadlineExceeded" phase waits
sees "waits's containers" "app terminated ContainerStatusUnknown 137" containers waits
