# An image name that does not parse holds its container, whatever the pull policy, until the Pod names another.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
from() { echo "{name: ${2:-app}, image: '$1', command: $(shell "$idle"), imagePullPolicy: Never}"; }
why() { field "$1" '{.status.containerStatuses[0].state.waiting.message}'; }
pod no-tag "$(from app:), $(box other "$idle")"
pod capitals "$(from example.com/App:1)"
pod digest "$(from app@sha256:abc)"
pod variable "$(from 'app:${TAG}')"
pod init "$(box app "$idle")" "initContainers: [$(from app: setup)]"
sees "no-tag" "app waiting InvalidImageName; other running, ready" containers no-tag
show "its phase" phase no-tag
show "its conditions" conditions no-tag
sees "its Events" "Created Failed! InspectFailed! Pulled Started" events no-tag
show "their messages" messages no-tag
for name in no-tag capitals digest variable; do
  sees "$name" InvalidImageName field $name '{.status.containerStatuses[0].state.waiting.reason}'
  show "why" why $name
done
sees "init" "0/1 Init:InvalidImageName" row init
k set image pod/no-tag app="$image"
sees "with a good name" "app running, ready; other running, ready" containers no-tag
