# dnsConfig adds to what dnsPolicy gives, without repeats. The policy Default knows no cluster names. /etc/hosts is the kubelet's.
source "${BASH_SOURCE%/*}/../lib.sh"
service web
server a
pod merged "$(box app "$idle")" "dnsConfig: {nameservers: [127.0.0.2, 127.0.0.3, 127.0.0.4], searches: [svc.cluster.local, example.com],
  options: [{name: edns0}, {name: timeout, value: '1'}]}"
pod node "$(box app "$idle")" "dnsPolicy: Default, dnsConfig: {options: [{name: timeout, value: '1'}, {name: attempts, value: '1'}]}"
pod host-net "$(box app "$idle")" 'dnsPolicy: ClusterFirstWithHostNet'
pod aliased "$(box app "$idle")" 'subdomain: team,
  hostAliases: [{ip: 192.0.2.7, hostnames: [one, two]}, {ip: "2001:db8::7", hostnames: [six]}]'
ready a merged node host-net aliased
show "name servers after the cluster's" inside merged 'grep ^nameserver /etc/resolv.conf | tail -n +2'
show "search" inside merged 'grep ^search /etc/resolv.conf'
show "options" inside merged 'grep ^options /etc/resolv.conf | xargs -n 1 | sort'
sees "merged" a fetch merged web
show "ClusterFirstWithHostNet" fetch host-net web
show "Default" fetch node "web.$NS.svc.cluster.local"
show "hosts" inside aliased "sed 's/^$(field aliased '{.status.podIP}')/ADDRESS/' /etc/hosts | tr '\t\n' ' |'"
show "hostname" inside aliased 'cat /etc/hostname; echo $HOSTNAME'
