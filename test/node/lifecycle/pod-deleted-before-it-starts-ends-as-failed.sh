# A Pod that is deleted while it waits for a volume, an image or an init container is Failed when it goes.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
pod volume "$(box app "$idle" "$mounted")" 'volumes: [{name: s, configMap: {name: absent}}]' "$held"
pod image "{name: app, image: 'app:'}, $(box other "$idle")" "" "$held"
pod init "$(box app "$idle")" "initContainers: [{name: setup, image: 'app:'}]" "$held"
sees "volume" "FailedMount!" events volume
sees "image" "app waiting InvalidImageName; other running, ready" containers image
sees "init" "0/1 Init:InvalidImageName" row init
k delete pod volume image init --wait=false
for name in volume image init; do
  sees "$name's grace, once it has stopped" 0 field $name '{.metadata.deletionGracePeriodSeconds}'
  show "phase" phase $name
  show "containers" containers $name
  show "conditions" conditions $name
done
drop volume image init
