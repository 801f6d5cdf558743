# A volume waits for its claim, the claim for its Pod, and the Pod for a finalizer and a lost node.
node=lost-$NS
create "{apiVersion: v1, kind: Node, metadata: {name: $node, annotations: {kinship.dev/unreachable: 'true'}},
  status: {conditions: [{type: Ready, status: Unknown, reason: NodeStatusUnknown}]}}"
bound_claim data
pod writer "finalizers: [$GROUP/flush]" "nodeName: $node, terminationGracePeriodSeconds: 1, $(mounts data)"
condemn pod/writer pvc/data "pv/$NS"
follow "pv/$NS" "node-unreachable:down Node//$node" "finalizer:controller-gone Pod/$NS/writer"
k delete "node/$node"
