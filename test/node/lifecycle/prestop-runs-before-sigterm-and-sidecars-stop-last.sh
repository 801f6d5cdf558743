# On deletion preStop runs first, then the app gets SIGTERM, then the sidecars in reverse. A hook that fails only gives an Event.
source "${BASH_SOURCE%/*}/../lib.sh"
noting() { box "$1" "trap 'echo $1 >>/s/order; cat /s/order | xargs >/dev/termination-log; exit 0' TERM; touch /s/$1; sleep 3600 & wait" "$mounted, $2"; }
hook() { echo "lifecycle: {preStop: {exec: {command: $(shell "$1")}}}"; }
grace=30 pod p "$(noting app "$(hook 'sleep 1; echo hook >>/s/order')")" \
  "$scratch, initContainers: [$(noting first 'restartPolicy: Always'), $(noting second 'restartPolicy: Always')]" "$held"
grace=30 pod fails "$(noting app "$(hook 'exit 1')")" "$scratch" "$held"
sees "p has started" "app first second" inside p/app 'ls /s'
sees "fails has started" app inside fails 'ls /s'
k delete pod p fails --wait=false
for name in p fails; do
  sees "$name's grace, once it has stopped" 0 field $name '{.metadata.deletionGracePeriodSeconds}'
  show "phase" phase $name
done
show "order" field p '{.status.initContainerStatuses[0].state.terminated.message}'
show "p's containers" containers p
show "p's conditions" conditions p
sees "fails's Events" "Created FailedPreStopHook! Killing Pulled Started" events fails
show "message" messages fails FailedPreStopHook
drop p fails
