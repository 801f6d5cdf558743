package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/reconcile"
)

// nodeCache tracks which Pods are on each node, and what they use there.
type nodeCache struct {
	// nodeInfos has an entry for each Node, and for each node name that a Pod is bound to.
	nodeInfos map[string]*nodeInfo
	podInfos  map[types.UID]*podInfo
	groups    podGroups
	// layout is nil from a change to the nodes until the next attempt.
	layout *layout
	// nextNode is where the next search of a large cluster starts.
	nextNode int

	// nominated has the pending Pods by their nominated node.
	nominated  index[string, reconcile.Key]
	claimUsers tally[reconcile.Key]
	// controlled counts each controller's Pods by node, apart from those that are terminating.
	controlled map[types.UID]tally[*nodeInfo]
	// imageNodes counts the nodes that have each image.
	imageNodes tally[string]
}

// nodeInfo is one node and the total usage of its Pods.
type nodeInfo struct {
	// The first fields are read for every node in every attempt, and lie together for the processor's cache.

	// position is the node's index in the layout.
	position          int
	podCount, maxPods int64
	// assumed is requested, with a default for each container that asks for no CPU or memory.
	assumed                cpuAndMemory
	allocatable, requested resources

	name string
	// node is nil if it does not exist.
	node   *corev1.Node
	images map[string]int64

	pods, podsWithVolumes set[*podInfo]
	ports                 tally[nodes.HostPort]
	priorities            tally[int32]
}

// podInfo is what one Pod has added to the nodeCache.
type podInfo struct {
	key   reconcile.Key
	uid   types.UID
	node  *nodeInfo
	group *podGroup
	demand
}

// demand is what a Pod uses on its node.
type demand struct {
	requests resources
	assumed  cpuAndMemory
	ports    []nodes.HostPort
	// volumes has the Pod's PVCs and disks.
	volumes    []corev1.Volume
	controller types.UID
	priority   int32
}

func newNodeCache() nodeCache {
	return nodeCache{
		nodeInfos: map[string]*nodeInfo{}, podInfos: map[types.UID]*podInfo{}, groups: newPodGroups(),
		nominated: index[string, reconcile.Key]{}, claimUsers: tally[reconcile.Key]{}, imageNodes: tally[string]{},
		controlled: map[types.UID]tally[*nodeInfo]{},
	}
}

func demandOf(pod *corev1.Pod) demand {
	d := demand{ports: nodes.HostPorts(pod), priority: corev1helpers.PodPriority(pod)}
	d.requests, d.assumed = requestsOf(pod)
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; v.PersistentVolumeClaim != nil || v.Ephemeral != nil || isExclusiveDisk(v) || isMigratedDisk(v) {
			d.volumes = append(d.volumes, *v)
		}
	}
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		d.controller = controller.UID
	}
	return d
}

func (c *nodeCache) nodeInfo(name string) *nodeInfo {
	if c.nodeInfos[name] == nil {
		c.nodeInfos[name] = &nodeInfo{
			name: name, pods: set[*podInfo]{}, podsWithVolumes: set[*podInfo]{}, ports: tally[nodes.HostPort]{},
			priorities: tally[int32]{},
		}
	}
	return c.nodeInfos[name]
}

func (c *nodeCache) dropIfEmpty(n *nodeInfo) {
	if n.node == nil && len(n.pods) == 0 {
		delete(c.nodeInfos, n.name)
	}
}

// setNode records a Node. node is nil if it was deleted.
func (c *nodeCache) setNode(name string, node *corev1.Node) {
	n := c.nodeInfo(name)
	for image := range n.images {
		c.imageNodes.add(image, -1)
	}
	n.node, n.images = node, nil
	if node == nil {
		c.dropIfEmpty(n)
		return
	}
	n.allocatable = resourcesOf(node.Status.Allocatable)
	n.maxPods = n.allocatable.others[corev1.ResourcePods]
	n.images = imageSizes(node)
	for image := range n.images {
		c.imageNodes.add(image, 1)
	}
}

// add records a Pod on a node, in place of any earlier record, and returns what that changes for other Pods.
func (c *nodeCache) add(pod *corev1.Pod, nodeName string) change {
	p := &podInfo{key: reconcile.KeyOf(pod), uid: pod.UID, node: c.nodeInfo(nodeName), group: c.groups.groupOf(pod)}
	old := c.podInfos[pod.UID]
	if old != nil && p.group.terminating {
		p.demand = old.demand // A terminating Pod keeps what it has.
	} else {
		p.demand = demandOf(pod)
	}
	c.count(p, 1)
	c.remove(pod.UID)
	c.podInfos[pod.UID] = p
	switch {
	case old == nil:
		return podsMoved
	case old.node != p.node || !old.requests.equal(p.requests) || old.group.labelsDiffer(p.group):
		return podsMoved | podLeft
	case old.group != p.group:
		return podsMoved
	}
	return 0
}

// remove reports whether the Pod was on a node.
func (c *nodeCache) remove(pod types.UID) bool {
	p := c.podInfos[pod]
	if p == nil {
		return false
	}
	delete(c.podInfos, pod)
	c.count(p, -1)
	c.dropIfEmpty(p.node)
	c.groups.dropIfEmpty(p.group)
	return true
}

// count adds a Pod to every total, or with a sign of -1 takes it out of them.
func (c *nodeCache) count(p *podInfo, sign int64) {
	n := p.node
	n.pods.count(p, sign)
	n.podCount = int64(len(n.pods))
	n.requested.add(p.requests, sign)
	n.assumed.add(p.assumed, sign)
	n.priorities.add(p.priority, sign)
	if p.controller != "" && !p.group.terminating {
		c.countControlled(p.controller, n, sign)
	}
	for _, port := range p.ports {
		n.ports.add(port, sign)
	}
	if len(p.volumes) > 0 {
		n.podsWithVolumes.count(p, sign)
	}
	for _, claim := range p.claimNames() {
		c.claimUsers.add(reconcile.Key{Namespace: p.key.Namespace, Name: claim}, sign)
	}
	p.group.nodes.add(n, sign)
	if c.layout != nil {
		for _, census := range c.layout.censuses {
			if census.matches(p.group) {
				census.add(n, sign)
			}
		}
	}
}

func (c *nodeCache) countControlled(controller types.UID, n *nodeInfo, sign int64) {
	byNode := c.controlled[controller]
	if byNode == nil {
		byNode = tally[*nodeInfo]{}
		c.controlled[controller] = byNode
	}
	byNode.add(n, sign)
	if len(byNode) == 0 {
		delete(c.controlled, controller)
	}
}

// claimNames returns the PVCs that the Pod names, without those of its ephemeral volumes.
func (d *demand) claimNames() (names []string) {
	for i := range d.volumes {
		if source := d.volumes[i].PersistentVolumeClaim; source != nil && !slices.Contains(names, source.ClaimName) {
			names = append(names, source.ClaimName)
		}
	}
	return names
}
