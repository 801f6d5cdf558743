# A container runs as its image's user, here root, unless runAsUser says otherwise. Its group is 0 unless runAsGroup does.
source "${BASH_SOURCE%/*}/../lib.sh"
who='echo $(id -u) $(id -g) groups $(id -G | tr " " "\n" | sort -nu) home $HOME'
may='for f in /file /etc/file /tmp/file; do touch $f 2>/dev/null && echo $f; done; true'
pod plain "$(box app "$idle")"
pod user "$(box app "$idle"), $(box own "$idle" 'securityContext: {runAsUser: 2345, runAsGroup: 2346}')" 'securityContext: {runAsUser: 1234}'
pod groups "$(box app "$idle")" 'securityContext: {runAsUser: 1234, runAsGroup: 3000, fsGroup: 4000, supplementalGroups: [5000]}'
ready plain user groups
for name in plain user/app user/own groups; do show "$name" inside $name "$who"; done
show "root may create" inside plain "$may"
show "another user may create" inside user/app "$may"
show "root may chown" inside plain 'touch /tmp/f; chown 77:88 /tmp/f 2>/dev/null && echo yes || echo no'
