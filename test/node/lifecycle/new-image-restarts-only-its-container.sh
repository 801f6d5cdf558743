# Changing a running Pod's image restarts that container in the same Pod, even under Never.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
pod always "$(box app "$idle"), $(box other "$idle")"
pod never "$(box app "$idle")" "restartPolicy: Never" "annotations: {kinship.dev/run-time: 1h}"
ready always never
address=$(field always '{.status.podIP}')
for name in always never; do k set image pod/$name app=example.com/pause:1; done # the same files as busybox
sees "always" "app running, ready, restarts 1, last terminated Completed 0; other running, ready" containers always
show "image and generation seen" field always '{.status.containerStatuses[0].image} {.status.observedGeneration}'
[[ $(field always '{.status.podIP}') == "$address" ]] && echo "the address is the same"
sees "Events" "Created Killing Pulled Started" events always
sees "never" "app running, ready, restarts 1, last terminated Completed 0" containers never
show "never's phase" phase never
