# Services are charged for node ports and load balancers, and claims for storage, in all and by class.
# An update is charged for the difference.
service() { submit Service "$1" "ports: [{name: a, port: 80}, {name: b, port: 81${3:+, $3}}], $2"; }
claim() { submit PersistentVolumeClaim "$1" "accessModes: [ReadWriteOnce], resources: {requests: {storage: $2}}, $3"; }
quota services 'hard: {services: 4, count/services: 9, services.nodeports: 3, services.loadbalancers: 1}'
show "plain" service plain 'type: ClusterIP'
show "node ports" service ports 'type: NodePort'
show "balancer" service balancer 'type: LoadBalancer, loadBalancerClass: example.com/none'
show "balancer with one node port" service lean 'type: LoadBalancer, loadBalancerClass: example.com/none, allocateLoadBalancerNodePorts: false' 'nodePort: 30011'
becomes "Services" "count/services=3 services=3 services.loadbalancers=1 services.nodeports=3" used services
show "change of type" kubectl -n "$NS" patch service plain -p 'spec: {type: LoadBalancer}'
k patch service ports -p 'spec: {type: ClusterIP}'
becomes "given back" "count/services=3 services=3 services.loadbalancers=1 services.nodeports=1" used services
sleep 0.3
show "change of type, later" kubectl -n "$NS" patch service plain -p 'spec: {type: NodePort}'

gold=$NS.storageclass.storage.k8s.io
k create -f - <<<"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, provisioner: example.com/none, allowVolumeExpansion: true}"
k create -f - <<<"{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS}, spec: {storageClassName: $NS, accessModes: [ReadWriteOnce],
  capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: a}}}"
quota claims "hard: {persistentvolumeclaims: 3, requests.storage: 10Gi, $gold/requests.storage: 3Gi, $gold/persistentvolumeclaims: 1}"
quota fast 'hard: {persistentvolumeclaims: 1}, scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: In, values: [fast]}]}'
quota slow 'hard: {requests.storage: 9Gi}, scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: NotIn, values: [fast]}]}'
show "of the class" claim gold 1Gi "storageClassName: $NS"
show "another" claim gold-2 3Gi "storageClassName: $NS"
show "by annotation" claim "old, annotations: {volume.beta.kubernetes.io/storage-class: $NS}" 1Gi "storageClassName: $NS"
show "too big" claim big 10Gi 'storageClassName: ""'
show "fast" claim fast 1Gi 'storageClassName: "", volumeAttributesClassName: fast'
show "fast again" claim fast-2 1Gi 'storageClassName: "", volumeAttributesClassName: fast'
becomes "bound" Bound get pvc/gold -o 'jsonpath={.status.phase}'
grow() { kubectl -n "$NS" patch pvc gold -p "spec: {resources: {requests: {storage: $1}}}"; }
show "grow too far" grow 4Gi
show "grow" grow 2Gi
stays "claims" used claims
show "not fast" used slow
show "status may pass the limit" kubectl -n "$NS" patch pvc gold --subresource=status -p 'status: {allocatedResources: {storage: 5Gi}}'
stays "allocated" used claims
show "become fast" kubectl -n "$NS" patch pvc gold -p 'spec: {volumeAttributesClassName: fast}'
k delete pvc gold fast
show "a fraction of a byte" claim tiny 1500m 'storageClassName: ""'
becomes "rounded up" "requests.storage=2" used slow
k delete "pv/$NS" "storageclass/$NS"
