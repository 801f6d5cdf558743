# A Service spreads connections over the Pods that it selects and that are ready, and refuses them when there is none.
source "${BASH_SOURCE%/*}/../lib.sh"
service web
pod client "$(box app "$idle")"
ready client
sees "no Pods yet" refused fetch client web
for name in a b; do server $name; done
server other elsewhere
ready a b other
sees "two ready Pods" "a b" answers client web
inside b 'mv /tmp/w/index.html /tmp/w/name' >&2
sees "b is not ready" a answers client web
show "b, by address" fetch client "$(field b '{.status.podIP}'):8080/name"
k label pod/other app=web --overwrite
sees "other is selected" "a other" answers client web
for name in a other; do inside $name 'rm /tmp/w/index.html' >&2; done
sees "none is ready" refused fetch client web
inside b 'mv /tmp/w/name /tmp/w/index.html' >&2
sees "b is ready again" b answers client web
