# A deadline fails a Pod that is still waiting for an init container.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
pod init "$(box app "$idle")" "activeDeadlineSeconds: 3, initContainers: [{name: one, image: 'app:'}, $(box two true)]"
pod second "$(box app "$idle")" "initContainers: [$(box one true), {name: two, image: 'app:'}]"
sees "second" "0/1 Init:InvalidImageName" row second
k patch pod/second -p 'spec: {activeDeadlineSeconds: 1}'
for name in init second; do sees "$name" "Failed DeadlineExceeded" phase $name; done
SETTLE_SECONDS=5 stays "Pods" count pods
for name in init second; do
  show "$name's containers" containers $name
  show "conditions" conditions $name
  show "row" row $name
done
