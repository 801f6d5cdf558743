# Root has containerd's default capabilities, and another user has none in effect. A name that is not known is ignored.
source "${BASH_SOURCE%/*}/../lib.sh"
with() { box "$1" "$idle" "securityContext: {$2}"; }
pod p "$(with plain ''), $(with fewer 'capabilities: {drop: [chown, NET_RAW]}'), $(with user 'runAsUser: 1234'),
  $(with chosen 'capabilities: {drop: [ALL], add: [NET_ADMIN, CAP_CHOWN, bogus]}'), $(with locked 'allowPrivilegeEscalation: false')"
ready p
for name in plain fewer user chosen locked; do
  for process in 1 self; do show "$name, process $process" inside p/$name "grep -E 'Cap(Eff|Bnd|Amb)|NoNew' /proc/$process/status | xargs"; done
done
show "another user may reopen its output" inside p/user 'echo yes >/dev/stdout'
