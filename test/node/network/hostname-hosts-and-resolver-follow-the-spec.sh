# hostname, subdomain, setHostnameAsFQDN, hostAliases, dnsConfig and dnsPolicy decide a Pod's names and its resolver's settings.
source "${BASH_SOURCE%/*}/../lib.sh"
service team 'clusterIP: None'
server named team 'hostname: ada, subdomain: team, hostAliases: [{ip: 127.0.0.1, hostnames: [db.example.com, db]}]'
pod full "$(box app "$idle")" 'hostname: bob, subdomain: team, setHostnameAsFQDN: true'
pod plain "$(box app "$idle")"
pod tuned "$(box app "$idle")" "dnsConfig: {searches: [team.$NS.svc.cluster.local], options: [{name: ndots, value: '2'}]}"
pod own "$(box app "$idle")" 'dnsPolicy: None, dnsConfig: {nameservers: [127.0.0.1], searches: [example.com]}'
ready named full plain tuned own
show "named" inside named 'hostname; hostname -f'
show "full" inside full hostname
sees "ada.team" ada fetch plain ada.team:8080
show "a Pod that the Service does not select" lookup plain a "bob.team.$NS.svc.cluster.local"
show "through a host alias" fetch named db.example.com:8080
for name in plain tuned; do show "$name's resolver" inside $name 'grep -E "^(search|options)" /etc/resolv.conf | sort'; done
show "through the added search domain" fetch tuned ada:8080
show "own's resolver" inside own 'sort /etc/resolv.conf'
