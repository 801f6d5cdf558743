# Under OnDelete only a Pod that goes is made from the new template, as a failed one is. A second Pod on
# a node is adopted and deleted. Revisions in use outlast the history limit.
k create -f - <<EOF
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  revisionHistoryLimit: 1
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: agent}}
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: "agent:1"}]}}
EOF
images() { get pods --sort-by=.spec.nodeName -o 'jsonpath={.items[*].spec.containers[0].image}'; }
status() { get ds/agent -o 'jsonpath=seen={.status.observedGeneration} ready={.status.numberReady} updated={.status.updatedNumberScheduled}'; }
revisions() { get controllerrevisions --sort-by=.revision -o 'jsonpath={.items[*].revision}'; }
events() {
  get events --field-selector involvedObject.kind=DaemonSet -o 'jsonpath={range .items[*]}{.source.component} {.type} {.reason}: {.message}{"\n"}{end}' |
    sed -E 's/agent-[a-z0-9]{5}/POD/' | LC_ALL=C sort -u
}
becomes "status" "seen=1 ready=3 updated=3" status
for version in 2 3; do
  k set image ds/agent agent=agent:$version
  becomes "status, at version $version" "seen=$version ready=3 updated=" status
done
becomes "revisions" "1 3" revisions
k patch "$(get pods --field-selector spec.nodeName=node-2 -o name)" --subresource=status -p '{"status":{"phase":"Failed"}}'
becomes "Pods, after one fails" "agent:1 agent:3 agent:1" images
becomes "status" "seen=3 ready=3 updated=1" status
k run stray --image=agent:0 --labels=app=agent --overrides='{"spec":{"nodeName":"node-1"}}'
becomes "a second Pod on a node" gone state pod/stray
stays "Events" events
