# Deletion sends SIGTERM, and SIGKILL when the grace period ends. The exit code decides the last phase, which a finalizer lets us see.
source "${BASH_SOURCE%/*}/../lib.sh"
grace=20 pod polite "$(box app 'trap "exit 0" TERM; echo up; sleep 3600 & wait')" "" "$held"
grace=20 pod grumpy "$(box app 'trap "exit 7" TERM; echo up; sleep 3600 & wait')" "" "$held"
grace=15 pod deaf "$(box app 'echo up; exec sleep 3600')" "" "$held"
for name in polite grumpy deaf; do sees "$name" up logs $name; done
ready polite grumpy deaf
k delete pod polite grumpy deaf --wait=false
show "deaf's row, meanwhile" row deaf
show "deaf's conditions" conditions deaf
for name in polite grumpy deaf; do
  sees "$name's grace, once it has stopped" 0 field $name '{.metadata.deletionGracePeriodSeconds}'
  show "$name's phase" phase $name
  show "$name's row" row $name
  show "$name's containers" containers $name
done
show "deaf's conditions" conditions deaf
sees "deaf's Events" "Created Killing Pulled Started" events deaf
drop polite grumpy deaf
sees "Pods left" 0 count pods
