# A container in CrashLoopBackOff starts again with a new image, and an init container that keeps failing does too.
source "${BASH_SOURCE%/*}/../lib.sh"
needs='test -e /etc/motd || exit 3'
pod app "$(box app "$needs; $idle")"
pod init "$(box app "$idle")" "initContainers: [$(box setup "$needs")]"
sees "app" "0/1 CrashLoopBackOff" row app
sees "init" "0/1 Init:CrashLoopBackOff" row init
k set image pod/app app=example.com/greeter:1
k set image pod/init setup=example.com/greeter:1
for name in app init; do sees "$name, with the new image" "1/1 Running" row $name; done
show "app's last exit code and image" field app '{.status.containerStatuses[0].lastState.terminated.exitCode} {.status.containerStatuses[0].image}'
show "the init container's" field init '{.status.initContainerStatuses[0].state.terminated.exitCode} {.status.initContainerStatuses[0].image}'
