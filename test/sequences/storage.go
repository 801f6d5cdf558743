package main

import (
	"fmt"
	"slices"
)

const (
	// The classes of a sequence about volumes. A default class, or none, would be shared with other sequences.
	immediate = home + "-now"
	delayed   = home + "-later"
	driver    = home + "-driver"
	// mounts labels a Pod that only Kinship's nodes hold back until its volume is attached.
	mounts = "mounts"

	oneNode, manyNodes, onePod = "ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"
)

// With two nodes, only one can wait for a disk that another has.
var diskNodes = nodeNames[:2]

func (g *generator) storageSetup() []step {
	expands := fmt.Sprint("allowVolumeExpansion: ", g.chance(60))
	steps := []step{
		{verb: create, target: id{storageClass, "", immediate}, text: expands + ", provisioner: " + driver},
		{verb: create, target: id{storageClass, "", delayed},
			text: expands + ", provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer"},
	}
	if g.chance(30) {
		spec := fmt.Sprintf("spec: {attachRequired: %t}", g.chance(50))
		steps = append(steps, step{verb: create, target: id{csiDriver, "", driver}, text: spec})
	}
	for _, name := range diskNodes {
		s := ownNode(name, "east", "cpu: 4, memory: 8Gi, pods: 20")
		if g.chance(90) {
			s.metadata += ", annotations: {volumes.kubernetes.io/controller-managed-attach-detach: 'true'}"
		}
		steps = append(steps, s)
	}
	g.class = oneOf(g, immediate, delayed)
	return append(steps, g.newVolume(), g.newVolume())
}

// storageMove leaves at most one PVC without a PV, and one Pod without a node: chance decides which of two is served first.
func (g *generator) storageMove() step {
	// The program plays the driver's attacher. It answers at once, since an attach cannot be called off for two minutes.
	if asked := g.now.of(attachment).where(func(o object) bool { return o.field("status.attached") != true }); len(asked) > 0 {
		return step{verb: report, target: asked[0].id, text: "{status: {attached: true}}"}
	}
	volumes, claims, pods := g.now.of(volume), g.now.of(claim), g.now.of(pod)
	unbound := claims.where(func(o object) bool { return o.text("status.phase") == "Pending" })
	unscheduled := pods.where(func(o object) bool { return o.text("spec.nodeName") == "" })
	switch roll := g.IntN(100); {
	case roll < 10:
		return g.newVolume()
	case roll < 32 && len(unbound) == 0:
		return g.newClaim()
	case roll < 32:
	case roll < 60 && len(unscheduled) == 0 && len(claims) > 0:
		return g.newConsumer(oneOf(g, claims...))
	case roll < 60 || len(claims) == 0 && g.chance(70):
	case roll < 72:
		return g.at(pods, remove, "")
	case roll < 82:
		return g.at(claims, remove, "")
	case roll < 86:
		return g.at(volumes, remove, "")
	case roll < 88:
		return g.at(volumes.where(func(o object) bool { return o.terminating() && len(pods) == 0 }), release, "kubernetes.io/pv-protection")
	case roll < 91:
		return g.at(volumes, patch, "{spec: {persistentVolumeReclaimPolicy: "+oneOf(g, "Retain", "Delete")+"}}")
	case roll < 96:
		released := volumes.where(func(o object) bool { return slices.Contains([]string{"Released", "Failed"}, o.text("status.phase")) })
		return g.at(released, patch, "{spec: {claimRef: "+oneOf(g, "null", "null", "{uid: null}")+"}}")
	default:
		return g.at(claims, patch, fmt.Sprintf("{spec: {resources: {requests: {storage: %dGi}}}}", 1+g.IntN(5)))
	}
	return step{}
}

func (g *generator) storageSpec() string {
	class := g.class
	if g.chance(10) {
		class = oneOf(g, immediate, delayed, home+"-absent")
	}
	return "storageClassName: " + class
}

// newVolume gives each PV a size of its own, so that one fits best.
func (g *generator) newVolume() step {
	serial := g.next()
	name := fmt.Sprint(home, "-pv", serial)
	spec := fmt.Sprintf("%s, capacity: {storage: %dMi}, accessModes: [%s], persistentVolumeReclaimPolicy: %s",
		g.storageSpec(), 1024*(1+g.IntN(3))+serial,
		oneOf(g, oneNode, oneNode, oneNode, oneNode+", "+manyNodes, oneNode+", "+manyNodes, onePod),
		oneOf(g, "Retain", "Retain", "Delete"))
	disk := ", csi: {driver: " + driver + ", volumeHandle: " + name + "}"
	spec += oneOf(g, disk, disk, disk, ", nfs: {server: files.invalid, path: /data}")
	if g.chance(25) {
		spec += ", nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: name, operator: In, values: [" +
			oneOf(g, diskNodes...) + "]}]}]}}"
	}
	if g.chance(5) {
		spec += ", volumeMode: Block"
	}
	// Of two PVs that are reserved for a PVC, either may be taken.
	reserved := g.claimName()
	if g.chance(15) && !slices.ContainsFunc(g.now.of(volume), func(o object) bool { return o.text("spec.claimRef.name") == reserved }) {
		spec += ", claimRef: {namespace: $NS, name: " + reserved + "}"
	}
	metadata := ", labels: {tier: " + oneOf(g, "fast", "slow") + "}"
	if g.chance(30) {
		metadata += ", annotations: {pv.kubernetes.io/provisioned-by: " + driver + "}"
	}
	return step{verb: create, target: id{volume, "", name}, metadata: metadata, text: "spec: {" + spec + "}"}
}

func (g *generator) claimName() string { return fmt.Sprint("data", g.IntN(4)) }

func (g *generator) newClaim() step {
	target := id{claim, home, g.claimName()}
	if g.now.find(target) != nil {
		return step{}
	}
	spec := fmt.Sprintf("%s, resources: {requests: {storage: %dGi}}, accessModes: [%s]", g.storageSpec(), oneOf(g, 1, 1, 1, 2, 3),
		oneOf(g, oneNode, oneNode, oneNode, oneNode, oneNode, manyNodes, onePod))
	if volumes := g.now.of(volume); len(volumes) > 0 && g.chance(20) {
		spec += ", volumeName: " + oneOf(g, volumes...).id.name
	} else if g.chance(15) {
		spec += ", selector: {matchLabels: {tier: fast}}"
	}
	return step{verb: create, target: target, text: "spec: {" + spec + "}"}
}

// newConsumer returns a Pod that only one node can take.
func (g *generator) newConsumer(of object) step {
	return step{
		verb: create, target: id{pod, home, fmt.Sprint("pod", g.next())}, metadata: ", labels: {" + mounts + ": data}",
		text: podSpec(", nodeSelector: {pool: $NS, name: " + oneOf(g, diskNodes...) + "}, tolerations: [" + ownTolerations + "]" +
			", volumes: [{name: data, persistentVolumeClaim: {claimName: " + of.id.name + "}}]"),
	}
}
