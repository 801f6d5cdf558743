# Never ends a Pod by its exit codes, OnFailure retries a failure in place, and Always restarts even a success.
source "${BASH_SOURCE%/*}/../lib.sh"
once() { box app "[ -e /s/ran ] || { touch /s/ran; exit $1; }; $2" "$mounted"; }
pod never-0 "$(box app 'exit 0')" "restartPolicy: Never"
pod never-3 "$(box app 'exit 3')" "restartPolicy: Never"
pod mixed "$(box a 'exit 3'), $(box b "$idle")" "restartPolicy: Never"
pod on-failure "$(once 3 'exit 0')" "restartPolicy: OnFailure, $scratch"
pod always "$(once 0 "$idle")" "$scratch"
sees "never-0" Succeeded phase never-0
sees "never-3" Failed phase never-3
for name in never-0 never-3; do
  sees "$name's sandbox" False field $name '{.status.conditions[?(@.type=="PodReadyToStartContainers")].status}'
  show "$name's row" row $name
  show "$name's containers" containers $name
  show "$name's conditions" conditions $name
  sees "$name's Events" "Created Pulled Started" events $name
done
sees "mixed's containers" "a terminated Error 3; b running, ready" containers mixed
show "mixed's phase" phase mixed
show "mixed's row" row mixed
sees "on-failure" Succeeded phase on-failure
show "on-failure's restarts" field on-failure '{.status.containerStatuses[0].restartCount}'
sees "always's containers" "app running, ready, restarts 1, last terminated Completed 0" containers always
