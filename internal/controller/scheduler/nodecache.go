package scheduler

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/reconcile"
)

// nodeCache tracks which Pods are on each node, and what they use there.
type nodeCache struct {
	// nodeInfos has an entry for each Node, and for each node name that a Pod is bound to.
	nodeInfos map[string]*nodeInfo
	// present has the entries whose Node exists, sorted by name.
	present  []*nodeInfo
	podInfos map[types.UID]podInfo
	// groups is keyed by namespace and then by groupKey. withAntiAffinity has the groups with required anti-affinity.
	groups           map[string]map[string]*podGroup
	withAntiAffinity map[*podGroup]struct{}
	claimUsers       tally[reconcile.Key]
}

// nodeInfo is one node and the total usage of its Pods.
type nodeInfo struct {
	name string
	// node is nil if it does not exist.
	node              *corev1.Node
	allocatable, used tally[corev1.ResourceName]
	pods              int64
	ports             tally[nodes.HostPort]
	controllers       tally[types.UID]
	priorities        tally[int32]
}

// podGroup is a set of Pods that no selector or affinity term can tell apart. Matching groups instead of Pods makes a
// large workload as cheap as a small one.
type podGroup struct {
	namespace, key string
	labels         labels.Set
	terminating    bool
	antiAffinity   []term
	nodeInfos      tally[*nodeInfo]
}

// podInfo is what one Pod has added to the nodeCache.
type podInfo struct {
	nodeInfo *nodeInfo
	podGroup *podGroup
	demand
}

// demand is what a Pod uses on its node.
type demand struct {
	requests   []nodes.Request
	ports      []nodes.HostPort
	claimNames []string
	controller types.UID
	priority   int32
}

// tally counts by key, and keeps no zeros.
type tally[K comparable] map[K]int64

func (t tally[K]) add(key K, amount int64) {
	t[key] += amount
	if t[key] == 0 {
		delete(t, key)
	}
}

func newNodeCache() nodeCache {
	return nodeCache{
		nodeInfos: map[string]*nodeInfo{}, podInfos: map[types.UID]podInfo{},
		groups: map[string]map[string]*podGroup{}, withAntiAffinity: map[*podGroup]struct{}{}, claimUsers: tally[reconcile.Key]{},
	}
}

func demandOf(pod *corev1.Pod) demand {
	d := demand{requests: nodes.Requests(pod), ports: nodes.HostPorts(pod), priority: corev1helpers.PodPriority(pod)}
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			d.claimNames = append(d.claimNames, source.ClaimName)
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
			name: name, used: tally[corev1.ResourceName]{}, ports: tally[nodes.HostPort]{},
			controllers: tally[types.UID]{}, priorities: tally[int32]{},
		}
	}
	return c.nodeInfos[name]
}

func (c *nodeCache) dropIfEmpty(n *nodeInfo) {
	if n.node == nil && n.pods == 0 {
		delete(c.nodeInfos, n.name)
	}
}

// setNode records a Node. node is nil if it was deleted.
func (c *nodeCache) setNode(name string, node *corev1.Node) {
	n := c.nodeInfo(name)
	n.node, n.allocatable = node, tally[corev1.ResourceName]{}
	i, listed := slices.BinarySearchFunc(c.present, name, func(n *nodeInfo, name string) int { return strings.Compare(n.name, name) })
	if node == nil {
		if listed {
			c.present = slices.Delete(c.present, i, i+1)
		}
		c.dropIfEmpty(n)
		return
	}
	if !listed {
		c.present = slices.Insert(c.present, i, n)
	}
	for name, quantity := range node.Status.Allocatable {
		n.allocatable[name] = nodes.Amount(name, quantity)
	}
}

func (c *nodeCache) add(pod *corev1.Pod, nodeName string) {
	c.remove(pod.UID)
	r := podInfo{c.nodeInfo(nodeName), c.groupOf(pod), demandOf(pod)}
	c.podInfos[pod.UID] = r
	c.count(r, 1)
}

// remove returns where the Pod was, or nil.
func (c *nodeCache) remove(pod types.UID) *nodeInfo {
	r, found := c.podInfos[pod]
	if !found {
		return nil
	}
	delete(c.podInfos, pod)
	c.count(r, -1)
	c.dropIfEmpty(r.nodeInfo)
	if g := r.podGroup; len(g.nodeInfos) == 0 {
		delete(c.withAntiAffinity, g)
		delete(c.groups[g.namespace], g.key)
		if len(c.groups[g.namespace]) == 0 {
			delete(c.groups, g.namespace)
		}
	}
	return r.nodeInfo
}

func (c *nodeCache) count(r podInfo, sign int64) {
	r.nodeInfo.pods += sign
	r.nodeInfo.priorities.add(r.priority, sign)
	r.podGroup.nodeInfos.add(r.nodeInfo, sign)
	if r.controller != "" && !r.podGroup.terminating {
		r.nodeInfo.controllers.add(r.controller, sign)
	}
	for _, request := range r.requests {
		r.nodeInfo.used.add(request.Name, sign*request.Amount)
	}
	for _, port := range r.ports {
		r.nodeInfo.ports.add(port, sign)
	}
	for _, claim := range r.claimNames {
		c.claimUsers.add(reconcile.Key{Namespace: r.podGroup.namespace, Name: claim}, sign)
	}
}

func (c *nodeCache) groupOf(pod *corev1.Pod) *podGroup {
	key := groupKey(pod)
	if g := c.groups[pod.Namespace][key]; g != nil {
		return g
	}
	g := &podGroup{
		namespace: pod.Namespace, key: key, labels: pod.Labels, terminating: pod.DeletionTimestamp != nil,
		antiAffinity: termsOf(pod, requiredAntiAffinity(pod)), nodeInfos: tally[*nodeInfo]{},
	}
	if c.groups[g.namespace] == nil {
		c.groups[g.namespace] = map[string]*podGroup{}
	}
	c.groups[g.namespace][key] = g
	if len(g.antiAffinity) > 0 {
		c.withAntiAffinity[g] = struct{}{}
	}
	return g
}

func groupKey(pod *corev1.Pod) string {
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(pod.Labels)) {
		key.WriteString(name + "=" + pod.Labels[name] + ",")
	}
	if pod.DeletionTimestamp != nil {
		key.WriteByte('!')
	}
	for _, t := range requiredAntiAffinity(pod) {
		key.WriteString(t.String())
	}
	return key.String()
}
