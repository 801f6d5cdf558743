# A failed init container fails a Pod that may not restart; otherwise it is tried again and the Pod stays Pending.
source "${BASH_SOURCE%/*}/../lib.sh"
pod never "$(box app "$idle")" "restartPolicy: Never, initContainers: [$(box init 'exit 4')]"
pod always "$(box app "$idle")" "initContainers: [$(box init 'exit 4')]"
pod mends "$(box app "$idle")" "$scratch, initContainers: [$(box init '[ -e /s/tried ] || { touch /s/tried; exit 4; }' "$mounted")]"
sees "always's row" "0/1 Init:CrashLoopBackOff" row always
show "always's phase" phase always
show "always's conditions" conditions always
sees "always's Events" "BackOff! Created Pulled Started" events always
sees "never's phase" Failed phase never
show "never's row" row never
show "never's containers" containers never
sees "never's conditions" "ContainersReady=False(PodFailed) Initialized=False(ContainersNotInitialized) PodReadyToStartContainers=False PodScheduled=True Ready=False(PodFailed)" conditions never
ready mends
show "mends's init container's restarts and exit code" field mends '{.status.initContainerStatuses[0].restartCount} {.status.initContainerStatuses[0].state.terminated.exitCode}'
