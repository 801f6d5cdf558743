# A command that is not there counts as a run that ended with 128, and then follows the restart policy.
source "${BASH_SOURCE%/*}/../lib.sh"
absent="{name: app, image: '$image', command: [/no/such/program]}"
pod never "$absent" "restartPolicy: Never"
pod always "$absent"
pod by-shell "$(box app /no/such/program)" "restartPolicy: Never"
sees "always's last exit code" 128 field always '{.status.containerStatuses[0].lastState.terminated.exitCode}'
show "always's phase" phase always
sees "always's Events" "BackOff! Created Failed! Pulled" events always
sees "never's phase" Failed phase never
show "never's exit code" field never '{.status.containerStatuses[0].state.terminated.exitCode}'
sees "never's Events" "Created Failed! Pulled" events never
sees "through a shell" "app terminated Error 127" containers by-shell
