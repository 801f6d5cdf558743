package main

import (
	"fmt"
	"strings"
)

const (
	// ownTaint keeps the DaemonSets of other sequences off a sequence's nodes.
	ownTaint = "{key: $NS, effect: NoSchedule}"
	// ownTolerations let a Pod onto them. Nothing on the reference removes the taint that a new Node gets.
	ownTolerations = "{key: $NS, operator: Exists}, {key: node.kubernetes.io/not-ready, operator: Exists}"
)

var (
	nodeNames  = []string{"a", "b", "c"}
	priorities = []int{1, 2, 3}
)

// ownNode creates a node that only its sequence uses.
func ownNode(name, zone, capacity string) step {
	return step{
		verb: create, target: id{node, "", home + "-" + name},
		metadata: fmt.Sprintf(", labels: {pool: $NS, name: %s, kubernetes.io/hostname: $NS-%[1]s, zone: %s}", name, zone),
		text: fmt.Sprintf("spec: {taints: [%s]}, status: {capacity: {%s}, conditions: [{type: Ready, status: 'True'}]}",
			ownTaint, capacity),
	}
}

// placementSetup gives three nodes different sizes, so that their scores seldom tie.
func (g *generator) placementSetup() (steps []step) {
	for i, size := range g.Perm(len(nodeNames)) {
		steps = append(steps, ownNode(nodeNames[i], g.zone(), fmt.Sprintf("cpu: %d, memory: %dGi, pods: 4", 3+size, 5+2*size)))
	}
	for _, value := range priorities {
		target := id{priorityClass, "", fmt.Sprint(home, "-", value)}
		steps = append(steps, step{verb: create, target: target, text: fmt.Sprint("value: ", value)})
	}
	return steps
}

func (g *generator) zone() string { return oneOf(g, "east", "west") }

// placementMove leaves at most one Pod pending, since Kubernetes' back-off decides which of two is tried first.
func (g *generator) placementMove() step {
	pods := g.now.of(pod)
	pending := pods.where(func(o object) bool { return o.text("spec.nodeName") == "" })
	switch roll := g.IntN(100); {
	case len(pods) == 0 || len(pending) == 0 && roll < 80:
		return g.placedPod()
	case len(pending) > 0 && roll < 35:
		return step{verb: remove, target: pending[0].id}
	case g.chance(45):
		return step{verb: remove, target: oneOf(g, pods...).id}
	case g.chance(25):
		return step{verb: relabel, target: oneOf(g, pods...).id, text: "{metadata: {labels: {app: " + oneOf(g, apps...) + "}}}"}
	}
	return step{verb: patch, target: id{node, "", home + "-" + oneOf(g, nodeNames...)}, text: oneOf(g,
		"{metadata: {labels: {zone: "+oneOf(g, "east", "west", "north", "null")+"}}}",
		fmt.Sprintf("{spec: {unschedulable: %t}}", g.chance(50)),
		"{spec: {taints: ["+ownTaint+oneOf(g, "", ", {key: old, effect: NoSchedule}", ", {key: old, effect: PreferNoSchedule}")+"]}}",
	)}
}

func (g *generator) placedPod() step {
	container := fmt.Sprintf("name: app, image: 'app:1', resources: {requests: {cpu: %dm, memory: %dMi}}", 700+g.IntN(2400), 500+g.IntN(4000))
	if g.chance(15) {
		container += ", ports: [{containerPort: 80, hostPort: 80}]"
	}
	spec := []string{
		"automountServiceAccountToken: false, containers: [{" + container + "}]",
		"nodeSelector: {pool: $NS}, tolerations: [" + ownTolerations + oneOf(g, "]", "]", ", {key: old}]"),
	}
	if g.chance(60) {
		spec = append(spec, fmt.Sprint("priorityClassName: ", home, "-", oneOf(g, priorities...)))
	}
	topology := oneOf(g, "zone", "kubernetes.io/hostname")
	selected := fmt.Sprintf("topologyKey: %s, labelSelector: {matchLabels: {app: %s}}", topology, g.usedApp())
	switch roll := g.IntN(100); {
	case roll < 35:
		rule := oneOf(g, "requiredDuringSchedulingIgnoredDuringExecution: [{%s}]",
			"preferredDuringSchedulingIgnoredDuringExecution: [{weight: 10, podAffinityTerm: {%s}}]")
		spec = append(spec, "affinity: {"+oneOf(g, "podAffinity", "podAntiAffinity")+": {"+fmt.Sprintf(rule, selected)+"}}")
	case roll < 55:
		spec = append(spec, fmt.Sprintf("topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: %s, %s}]",
			oneOf(g, "DoNotSchedule", "DoNotSchedule, minDomains: 3", "ScheduleAnyway"), selected))
	case roll < 70:
		rule := oneOf(g, "requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{%s}]}",
			"preferredDuringSchedulingIgnoredDuringExecution: [{weight: 10, preference: {%s}}]")
		inZone := "matchExpressions: [{key: zone, operator: In, values: [" + g.zone() + "]}]"
		spec = append(spec, "affinity: {nodeAffinity: {"+fmt.Sprintf(rule, inZone)+"}}")
	}
	return step{
		verb: create, target: id{pod, home, fmt.Sprint("pod", g.next())},
		metadata: ", labels: {app: " + oneOf(g, apps...) + "}", text: "spec: {" + strings.Join(spec, ", ") + "}",
	}
}

// placedNode returns the node of a Pod that keeps to its sequence's own nodes.
func placedNode(s stored) string {
	if s.text("spec.nodeSelector.pool") == "" {
		return ""
	}
	return s.text("spec.nodeName")
}
