# kubectl debug brings another image's tools to a Pod: its network, and with --target its processes and files. --copy-to makes a changed copy.
source "${BASH_SOURCE%/*}/../lib.sh"
pod p "{name: app, image: 'example.com/greeter:1', command: $(shell "$serve")}" "" "labels: {app: web}"
ready p
sees "the app" p fetch p localhost:8080
debug() { k debug p --profile=general "$@"; }
look='timeout 5 wget -qO- localhost:8080; pidof httpd >/dev/null && echo sees httpd; cat /proc/1/root/etc/motd 2>/dev/null; exit 0'
debug --image="$image" -c beside -- sh -c "$look"
debug --image="$image" -c targeted --target=app -- sh -c "$look"
sees "containers" "app running, ready; beside terminated Completed 0; targeted terminated Completed 0" containers p
show "beside it" logs p -c beside
show "with --target" logs p -c targeted
debug --copy-to=copy --container=app -- sh -c "cat /etc/motd; echo instead; $idle"
sees "the copy's logs" "welcome instead" logs copy
show "its labels" field copy '[{.metadata.labels.app}]'
