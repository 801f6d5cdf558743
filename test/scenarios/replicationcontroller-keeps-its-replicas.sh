# A ReplicationController adopts, replaces, scales and reports as a ReplicaSet does. A change to its
# template replaces no Pod, and the raw API orphans its Pods by default.
status() { get rc/web -o 'jsonpath=replicas={.status.replicas} labelled={.status.fullyLabeledReplicas} available={.status.availableReplicas} generation={.status.observedGeneration}'; }
images() { get pods -o 'jsonpath={range .items[*]}{.spec.containers[0].image}{"\n"}{end}' | sort | xargs; }
k run stray --image=web:0 --labels=app=web
k create -f - <<EOT
apiVersion: v1
kind: ReplicationController
metadata: {name: web}
spec:
  replicas: 2
  minReadySeconds: 1
  selector: {app: web}
  template: {metadata: {labels: {app: web, tier: front}}, spec: {containers: [{name: web, image: "web:1"}]}}
EOT
becomes "status" "replicas=2 labelled=1 available=2 generation=1" status
show "stray's owner" get pod/stray -o 'jsonpath={.metadata.ownerReferences}'
k set image rc/web web=web:2
stays "Pods, with a new template" images
k delete pod/stray
becomes "Pods, after one is deleted" "web:1 web:2" images
k scale rc/web --replicas=3
becomes "status" "replicas=3 labelled=3 available=3 generation=3" status
show "Events" eval "get events --field-selector involvedObject.kind=ReplicationController -o 'jsonpath={range .items[*]}{.source.component} {.reason}{\"\n\"}{end}'"
k delete --raw "/api/v1/namespaces/$NS/replicationcontrollers/web"
becomes "ReplicationController" gone state rc/web
show "Pods" images
show "their owners" get pods -o 'jsonpath=[{.items[*].metadata.ownerReferences}]'
