# An ephemeral container joins a running Pod and its volumes, is never restarted, and changes neither readiness nor phase.
source "${BASH_SOURCE%/*}/../lib.sh"
add() { k patch pod/p --subresource=ephemeralcontainers -p "spec: {ephemeralContainers: [$(box "$@")]}"; }
pod p "$(box app "echo note >/s/note; $idle" "$mounted")" "$scratch"
sees "the app wrote" note inside p 'cat /s/note'
add brief 'cat /s/note; uname -n; exit 3' "$mounted"
sees "after brief" "app running, ready; brief terminated Error 3" containers p
show "its logs" logs p -c brief
add stays "$idle" 'targetContainerName: app'
sees "with another" "app running, ready; brief terminated Error 3; stays running" containers p
show "row" row p
show "it shares its target's processes" inside p/stays 'grep -c /s/note /proc/1/cmdline; true'
k delete pod/p --timeout="${wait_seconds}s"
show "deleted" state pod/p
