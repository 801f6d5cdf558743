# While postStart runs, the Pod stays in ContainerCreating and the next container waits, and so does a deletion. If it fails, its container is stopped.
source "${BASH_SOURCE%/*}/../lib.sh"
hook() { echo "lifecycle: {postStart: {exec: {command: $(shell "$1")}}}"; }
pod slow "$(box a "$idle" "$(hook 'sleep 300')"), $(box b "$idle")"
pod fails "$(box app 'sleep 3600' "$(hook 'exit 1')")" "restartPolicy: Never"
pod fails-once "$(box app "$idle" "$(hook '[ -e /s/tried ] || { touch /s/tried; sleep 1; exit 1; }'), $mounted")" "$scratch"
pod ordered "$(box a "$idle" "$(hook 'sleep 3; echo hook >>/s/order'), $mounted"), $(box b "echo b >>/s/order; $idle" "$mounted")" "$scratch"
sees "slow's Events" "Created Pulled Started" events slow
stays "slow's containers" containers slow
show "slow's row" row slow
show "slow's phase" phase slow
show "slow's conditions" conditions slow
show "slow's logs" logs slow -c a
sees "fails's phase" Failed phase fails
show "fails's containers" containers fails
sees "fails's Events" "Created FailedPostStartHook! Killing Pulled Started" events fails
sees "fails-once's containers" "app running, ready, restarts 1, last terminated Completed 0" containers fails-once
sees "ordered" "hook b" inside ordered/b 'cat /s/order'
k delete pod/slow --wait=false
SETTLE_SECONDS=10 stays "slow, well after its grace period" state pod/slow
