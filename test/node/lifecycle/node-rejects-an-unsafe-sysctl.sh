# A Pod may set only the sysctls that are safe by default, in either spelling.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
with() { pod "$1" "$(box app "$idle")" "securityContext: {sysctls: [$2]}"; }
with safe '{name: net.ipv4.tcp_keepalive_time, value: "600"}, {name: net/ipv4/tcp_fin_timeout, value: "30"}, {name: kernel.shm_rmid_forced, value: "1"}'
with unsafe '{name: net.ipv4.tcp_syncookies, value: "1"}, {name: net.core.somaxconn, value: "1024"}'
with slashes '{name: kernel/msgmax, value: "65536"}'
with machine '{name: vm.max_map_count, value: "262144"}'
sees "safe" "1/1 Running" row safe
for name in unsafe slashes machine; do
  sees "$name" "Failed SysctlForbidden" phase $name
  show "message" field $name '{.status.message}'
done
sees "Events" "SysctlForbidden!" events unsafe
