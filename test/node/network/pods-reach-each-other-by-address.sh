# Pods reach each other at their own addresses, untranslated. A Pod's containers share localhost, which no other Pod reaches.
source "${BASH_SOURCE%/*}/../lib.sh"
server web
pod private "$(box app "mkdir /tmp/w; hostname >/tmp/w/index.html; httpd -p 127.0.0.1:8080 -h /tmp/w; httpd -p \$IP:8081 -h /tmp/w; $idle" \
  'env: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]'), $(box beside "$idle")"
pod client "$(box app "$idle")"
ready web private client
web=$(field web '{.status.podIP}') private=$(field private '{.status.podIP}') client=$(field client '{.status.podIP}')
sees "by address" web fetch client "$web:8080"
[[ $(fetch client "$web:8080/cgi-bin/peer") == "$client" ]] && echo "the server sees the client's address"
[[ $(inside client 'hostname -i') == "$client" ]] && echo "a Pod's name leads to its address"
show "a closed port" fetch client "$web:9090"
sees "a server on its Pod's address alone" private fetch client "$private:8081"
show "a server on localhost, from another Pod" fetch client "$private:8080"
show "from the container beside it" fetch private/beside localhost:8080
show "by the Pod's name" fetch client web:8080
