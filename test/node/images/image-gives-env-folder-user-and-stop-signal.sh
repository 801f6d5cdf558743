# ENV, WORKDIR, USER and STOPSIGNAL come from the image unless the Pod says otherwise. runAsNonRoot needs a USER that is a number.
source "${BASH_SOURCE%/*}/../lib.sh"
from() { echo "{name: app, image: 'example.com/$1:1'${2:+, $2}}"; }
grace=20 pod named "$(from by-name)" "" "$held"
pod numbered "$(from by-number)" 'securityContext: {runAsNonRoot: true}'
pod overridden "$(from by-name "workingDir: /made/now, env: [{name: SHADE, value: blue}, {name: COPY, value: '\$(SIZE)'}], securityContext: {runAsUser: 4321}")"
pod unsure "$(from by-name)" 'securityContext: {runAsNonRoot: true}'
ready named numbered overridden
for name in named numbered overridden; do
  show "$name" inside $name 'echo $(id -u) $(id -g) groups $(id -G | tr " " "\n" | sort -nu) home $HOME in $(pwd) with $SHADE $SIZE $COPY'
  show "$name may write in the image's /srv/app" inside $name 'touch /srv/app/file 2>/dev/null && echo yes || echo no'
done
sees "runAsNonRoot with a name" "0/1 CreateContainerConfigError" row unsure
show "why" eval "field unsure '{.status.containerStatuses[0].state.waiting.message}' | sed 's/ (pod: .*//'"
sees "named's logs" up logs named
k delete pod/named --wait=false
sees "it was stopped by" USR1 field named '{.status.containerStatuses[0].state.terminated.message}'
drop named
