# A Pod that is deleted in CrashLoopBackOff, or during an init container, ends with the exit codes that its containers last had.
source "${BASH_SOURCE%/*}/../lib.sh"
pod loop "$(box app 'exit 3')" "" "$held"
pod clean "$(box app 'exit 0')" "" "$held"
grace=20 pod init "$(box app "$idle")" "initContainers: [$(box setup "${idle/sleep/echo up; sleep}")]" "$held"
sees "init" up logs init -c setup
for name in loop clean; do sees "$name" CrashLoopBackOff field $name '{.status.containerStatuses[0].state.waiting.reason}'; done
k delete pod loop clean init --wait=false
for name in loop clean init; do
  sees "$name's grace, once it has stopped" 0 field $name '{.metadata.deletionGracePeriodSeconds}'
  show "phase" phase $name
  show "exit code" field $name '{.status.containerStatuses[0].state.terminated.exitCode}'
  show "conditions" conditions $name
done
show "init's containers" containers init
drop loop clean init
