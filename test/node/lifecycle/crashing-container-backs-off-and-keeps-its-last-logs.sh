# A container that keeps failing waits in CrashLoopBackOff in a Running Pod; logs --previous shows the run before.
source "${BASH_SOURCE%/*}/../lib.sh"
pod loop "$(box app 'echo failing; exit 3')"
pod twice "$(box app "echo x >>/s/runs; echo run \$(wc -l </s/runs); [ \$(wc -l </s/runs) -gt 2 ] || exit 3; $idle" "$mounted")" "$scratch"
sees "loop's state and last exit code" "CrashLoopBackOff 3" field loop '{.status.containerStatuses[0].state.waiting.reason} {.status.containerStatuses[0].lastState.terminated.exitCode}'
show "loop's phase" phase loop
sees "loop's Events" "BackOff! Created Pulled Started" events loop
sees "loop's logs" failing logs loop
sees "twice's containers" "app running, ready, restarts 2, last terminated Error 3" containers twice
sees "twice's logs" "run 3" logs twice
show "twice's previous logs" logs twice --previous
