# The kubelet puts back its own part of a Pod's status, and keeps the conditions of others.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
pod p "$(box app "$idle")"
ready p
k patch pod/p --subresource=status --type=json -p '[{op: replace, path: /status/phase, value: Pending},
  {op: replace, path: /status/containerStatuses/0/ready, value: false}, {op: replace, path: /status/containerStatuses/0/restartCount, value: 7}]'
k patch pod/p --subresource=status -p 'status: {conditions: [{type: Ready, status: "False"}, {type: example.com/mine, status: "True"}]}'
sees "conditions" "ContainersReady=True Initialized=True PodReadyToStartContainers=True PodScheduled=True Ready=True example.com/mine=True" conditions p
show "phase" phase p
show "containers" containers p
