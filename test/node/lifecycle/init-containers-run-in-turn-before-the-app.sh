# Init containers run one at a time while the Pod is Pending, and the app finds what they left.
source "${BASH_SOURCE%/*}/../lib.sh"
step() { box "$1" "until [ -e /s/go-$1 ]; do sleep 1; done; echo $1 >>/s/order" "$mounted"; }
pod p "$(box app "cat /s/order; $idle" "$mounted")" "$scratch, initContainers: [$(step one), $(step two)]"
sees "at first" "one running; two waiting PodInitializing; app waiting PodInitializing" containers p
show "row" row p
show "phase" phase p
show "conditions" conditions p
show "why not initialized" field p '{.status.conditions[?(@.type=="Initialized")].message}'
show "the app's logs" logs p -c app
inside p/one 'touch /s/go-one' >&2
sees "row after one" "0/1 Init:1/2" row p
sees "containers" "one terminated Completed 0, ready; two running; app waiting PodInitializing" containers p
inside p/two 'touch /s/go-two' >&2
sees "row after both" "1/1 Running" row p
show "containers" containers p
show "conditions" conditions p
sees "the app's logs" "one two" logs p -c app
