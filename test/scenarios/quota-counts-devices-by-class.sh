# A quota counts the most devices that each claim could get, allocated or not.
# shellcheck source=test/device-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../device-lib.sh"
quota devices "hard: {count/resourceclaims.resource.k8s.io: 5, $NS.deviceclass.resource.k8s.io/devices: 6}"
show "two" claim two "$(request 'count: 2')"
show "the largest choice" claim choice "requests: [{name: card, firstAvailable: [{name: a, deviceClassName: $NS, count: 3},
  {name: b, deviceClassName: $NS}, {name: c, deviceClassName: other, count: 9}]}]"
show "used" used devices
show "all" claim all "$(request 'allocationMode: All')"
claim last >&2
template gpu
consumer trainer "resourceClaimTemplateName: gpu"
failure trainer
k delete resourceclaim/two
becomes "used, once it has its claim" "count/resourceclaims.resource.k8s.io=3 $NS.deviceclass.resource.k8s.io/devices=5" used devices
