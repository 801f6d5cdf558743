# Preemption spares each Pod that it can, and picks the node by budgets, then the victims' highest priority, then their number.
# shellcheck source=test/scheduler-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scheduler-lib.sh"
left() { get pods -o 'jsonpath={range .items[*]}{.metadata.name}@{.spec.nodeName} {end}' | sed "s/$NS-//g" | xargs; }
put() { ON=$1 try "$2" "priorityClassName: $NS-$3, $(needs "cpu: $4")" >/dev/null; }
urgent() { pod "$1" "priorityClassName: $NS-100, $(needs "cpu: $2")" && becomes "$1" "$3" node_of "$1" && show "  left" left; }
for value in 1 2 3 100 200; do priority $value; done
for name in a b c; do node $name; done
put a three 3 4
put b two-1 2 2
put b one-1 1 2
put c two-2 2 4
urgent lowest-victim 2 b
k delete pod/lowest-victim
put b two-3 2 2
urgent fewest-victims 4 c
k create pdb two --selector app=two --min-available 2
becomes "budget" "2 0" get pdb/two -o 'jsonpath={.status.currentHealthy} {.status.disruptionsAllowed}'
urgent within-budgets 4 a
k delete pod/two-3
put b three 3 2
urgent guarded-pod-is-spared 2 b
k delete pod/guarded-pod-is-spared
put b top 200 2
try too-little-to-free "priorityClassName: $NS-100, $(needs 'cpu: 3')"
