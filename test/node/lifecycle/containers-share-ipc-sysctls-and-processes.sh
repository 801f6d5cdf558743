# A Pod's containers share IPC and its sysctls, which no other Pod sees. With shareProcessNamespace, PID 1 is none of them.
source "${BASH_SOURCE%/*}/../lib.sh"
sysctls='sysctls: [{name: kernel.shm_rmid_forced, value: "1"}, {name: net/ipv4/ip_local_port_range, value: "2000 3000"}]'
both="$(box a "httpd -p 8080; $idle"), $(box b "$idle")"
pod shared "$both" "shareProcessNamespace: true, securityContext: {$sysctls}"
pod apart "$both"
pod wrong "$(box app "$idle")" 'securityContext: {sysctls: [{name: net.ipv4.ip_local_port_range, value: x}]}'
ready shared apart
namespace() { inside "$1" "readlink /proc/self/ns/$2"; }
same() { [[ $(namespace "$1/a" "$2") == "$(namespace "$1/b" "$2")" ]] && echo same || echo different; }
sees "b sees a's server" yes inside shared/b 'pidof httpd >/dev/null && echo yes'
for name in shared apart; do
  for kind in ipc pid net mnt; do show "$name's $kind namespaces" same $name $kind; done
  show "$name's sysctls" inside $name/b 'cat /proc/sys/kernel/shm_rmid_forced /proc/sys/net/ipv4/ip_local_port_range | xargs'
  show "$name's PID 1 is a shell" inside $name/b 'grep -cx sh /proc/1/comm; true'
done
sees "a value that the kernel refuses" "FailedCreatePodSandBox!" events wrong
show "its row" row wrong
