# A client that keeps one UDP socket leaves a Pod that is no longer an endpoint, once there is another. It needs the image udp:1.
source "${BASH_SOURCE%/*}/../lib.sh"
k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: echo},
  spec: {selector: {app: echo}, ports: [{protocol: UDP, port: 7, targetPort: 7007}]}}"
udp="image: 'example.com/udp:1'"
for name in a b; do pod $name "{name: app, $udp, command: [udp, serve, '7007']}"; done
k create configmap script --from-literal=ask='$| = 1; socket S, 2, 2, 0; connect S, pack "S n a4 x8", 2, 7, scalar gethostbyname "echo";
  $SIG{ALRM} = sub {}; while (1) { alarm 1; send S, "it", 0; print defined(recv S, $_, 99, 0) ? $_ : "nothing\n"; sleep 1 }'
pod client "{name: app, $udp, command: [perl, /script/ask], volumeMounts: [{name: s, mountPath: /script}]}" \
  'volumes: [{name: s, configMap: {name: script}}]'
ready a b client
sees "no endpoints" nothing logs client --tail=1
k label pod/a app=echo
sees "a is selected" "a got it" logs client --tail=1
k label pod/b app=echo
stays "so is b" logs client --tail=1
k label pod/a app-
sees "a is not" "b got it" logs client --tail=1
k label pod/b app-
SETTLE_SECONDS=5 stays "nor is b" logs client --tail=1
k label pod/a app=echo
sees "a is selected again" "a got it" logs client --tail=1
k delete service/echo
SETTLE_SECONDS=5 stays "the Service has gone" logs client --tail=1
