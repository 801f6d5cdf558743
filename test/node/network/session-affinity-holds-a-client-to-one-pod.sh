# With ClientIP affinity a client stays with one Pod as others come, and moves for good when that Pod is no longer ready.
source "${BASH_SOURCE%/*}/../lib.sh"
service web 'sessionAffinity: ClientIP'
server a
pod client "$(box app "$idle")"
ready a client
sees "one Pod" a answers client web
for name in b c; do server $name; done
ready b c
stays "two more" answers client web
inside a 'mv /tmp/w/index.html /tmp/w/name' >&2
moved() { answers client web | sed -E 's/^[bc]$/one of the others/'; }
sees "a is not ready" "one of the others" moved
chosen=$(answers client web)
inside a 'mv /tmp/w/name /tmp/w/index.html' >&2
ready a
same() { [[ $(answers client web) == "$chosen" ]] && echo "the same one"; }
stays "a is ready again" same
k patch service/web -p '{"spec": {"sessionAffinity": "None"}}'
sees "without affinity" "a b c" answers client web
