# A Pod that fits nowhere says what each node lacks, and is placed when that changes: cordons, taints,
# room, host ports and gates. A Pod for another scheduler is left alone.
pod() { k create -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1}, spec: {$2 containers: [{name: app, image: 'app:1', $3}]}}"; }
reason() { get "pod/$1" -o 'jsonpath={.status.conditions[?(@.type=="PodScheduled")].reason}'; }
why() { get "pod/$1" -o 'jsonpath={.status.conditions[?(@.type=="PodScheduled")].message}'; }
node() { get "pod/$1" -o 'jsonpath={.spec.nodeName}'; }
refused() { becomes "$1" Unschedulable reason "$1" && show "  because" why "$1"; }
k cordon node-1
k taint node node-2 example.com/team=db:NoSchedule
pod big "" "resources: {requests: {cpu: 40}}, ports: [{containerPort: 80, hostPort: 8080}]"
becomes "big" node-3 node big
becomes "its Event" "Successfully assigned $NS/big to node-3" get events --field-selector involvedObject.name=big,reason=Scheduled -o 'jsonpath={.items[*].message}'
pod second "" "resources: {requests: {cpu: 40}}"
refused second
pod huge "" "resources: {requests: {cpu: 65, memory: 1Ti}, limits: {example.com/gpu: 1}}"
refused huge
pod polite "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [node-2]}]}]}}},"
refused polite
pod port "" "ports: [{containerPort: 80, hostPort: 8080}]"
refused port
pod udp "" "ports: [{containerPort: 80, hostPort: 8080, protocol: UDP}]"
becomes "the same port over UDP" node-3 node udp
pod tolerant "tolerations: [{key: example.com/team, value: db}]," "resources: {requests: {cpu: 40}}"
becomes "tolerant" node-2 node tolerant
k delete pod/big
becomes "second, once there is room" node-3 node second
becomes "port, once it is free" node-3 node port
pod gated "schedulingGates: [{name: example.com/wait}], nodeSelector: {kubernetes.io/hostname: node-1},"
pod foreign "schedulerName: other,"
show "gated" reason gated
k patch pod/gated --type=merge -p '{"spec":{"schedulingGates":null}}'
refused gated
k uncordon node-1
becomes "gated, once its node is open" node-1 node gated
k taint node node-2 example.com/team-
becomes "polite, once the taint has gone" node-2 node polite
show "foreign" get pod/foreign -o 'jsonpath={.status.phase} [{.spec.nodeName}] [{.status.conditions}]'
k delete pods --all
