# A volume from a missing ConfigMap, Secret or key holds the whole Pod in ContainerCreating, unless it is optional or no container mounts it.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
k create configmap present --from-literal=a=1
from() { pod "$1" "$(box app "$idle" "$mounted")" "volumes: [{name: s, $2}]${3:+, $3}"; }
from map 'configMap: {name: late}'
from secret 'secret: {secretName: absent}' "initContainers: [$(box init true)]"
from key 'configMap: {name: present, items: [{key: b, path: b}]}'
from optional 'configMap: {name: absent, optional: true}'
pod unmounted "$(box app "$idle")" 'volumes: [{name: s, configMap: {name: absent}}]'
why() { get events --field-selector "involvedObject.name=$1,reason=FailedMount" -o 'jsonpath={range .items[*]}{.message}{"\n"}{end}' | grep -v 'failed to sync' | sort -u; }
sees "map" 'MountVolume.SetUp failed for volume "s" : configmap "late" not found' why map
sees "row" "0/1 ContainerCreating" row map
show "conditions" conditions map
show "Events" events map
k create configmap late --from-literal=a=1
sees "secret" 'MountVolume.SetUp failed for volume "s" : secret "absent" not found' why secret
sees "secret's containers" "init waiting PodInitializing; app waiting PodInitializing" containers secret
show "secret's row" row secret
sees "key" 'MountVolume.SetUp failed for volume "s" : configmap references non-existent config key: b' why key
sees "optional" "1/1 Running" row optional
sees "unmounted" "1/1 Running" row unmounted
sees "map, once it appears" "app running, ready" containers map
