package scheduler

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodetopology "k8s.io/component-helpers/node/topology"
)

// censusLifetime is how many attempts a census is kept up to date after its last use.
const censusLifetime = 32

// layout numbers the nodes and their topology domains, so that an attempt reads slices, not labels. It lasts until a node
// changes.
type layout struct {
	// nodes has the Nodes that exist. As in Kubernetes, the zones take turns, so that any part of the list has them all.
	nodes      []*nodeInfo
	topologies map[string]*topology
	censuses   map[string]*census
	attempts   int
	// Most clusters have no such node, and are spared the plugins that look for one.
	anyCordoned, anyTainted bool
	// selection is that of the last Pod that chose its nodes by their labels.
	selection nodeSelection
	workspace
}

// topology is the division of the nodes by the values of one label.
type topology struct {
	// domainOf has each node's domain, by the node's position.
	domainOf []int
	domains  int
}

// noDomain is the domain of a node that lacks the label.
const noDomain = -1

// eachNode is the topology key under which every node is a domain of its own.
const eachNode = ""

// census counts the Pods that match a selector in each domain of a topology. The nodeCache keeps it up to date.
type census struct {
	*topology
	matches func(*podGroup) bool
	// ignored marks, by position, the nodes whose Pods do not count. It may be nil.
	ignored []bool
	counts  []int64
	total   int64

	// eligible is how many domains have a node that counts. bySize counts those by their Pods, of which fewest is the least.
	eligible int
	bySize   tally[int64]
	fewest   int64

	lastUsed int
}

func (c *nodeCache) currentLayout() *layout {
	if c.layout != nil {
		return c.layout
	}
	l := &layout{topologies: map[string]*topology{}, censuses: map[string]*census{}}
	turns := tally[string]{}
	for _, name := range slices.Sorted(maps.Keys(c.nodeInfos)) {
		if n := c.nodeInfos[name]; n.node != nil {
			zone := nodetopology.GetZoneKey(n.node)
			n.position = int(turns[zone])
			turns[zone]++
			l.nodes = append(l.nodes, n)
			l.anyCordoned = l.anyCordoned || n.node.Spec.Unschedulable
			l.anyTainted = l.anyTainted || len(n.node.Spec.Taints) > 0
		}
	}
	slices.SortStableFunc(l.nodes, func(a, b *nodeInfo) int { return cmp.Compare(a.position, b.position) })
	for i, n := range l.nodes {
		n.position = i
	}
	c.layout = l
	return l
}

func (l *layout) startAttempt() {
	l.attempts++
	maps.DeleteFunc(l.censuses, func(_ string, c *census) bool { return l.attempts-c.lastUsed > censusLifetime })
}

func (l *layout) topology(key string) *topology {
	if t := l.topologies[key]; t != nil {
		return t
	}
	t := &topology{domainOf: make([]int, len(l.nodes))}
	numbers := map[string]int{}
	for i, n := range l.nodes {
		value, labelled := n.node.Labels[key]
		if key == eachNode {
			value, labelled = n.name, true
		}
		if _, seen := numbers[value]; labelled && !seen {
			numbers[value] = len(numbers)
		}
		t.domainOf[i] = noDomain
		if labelled {
			t.domainOf[i] = numbers[value]
		}
	}
	t.domains = len(numbers)
	l.topologies[key] = t
	return t
}

func (t *topology) has(n *nodeInfo) bool { return t.domainOf[n.position] != noDomain }

// question is what a census counts.
type question struct {
	// id is the same for questions that match the same Pods and ignore the same nodes.
	id          string
	topologyKey string
	matches     func(*podGroup) bool
	// among returns a set that includes every group that matches.
	among func() set[*podGroup]
	// ignores may be nil.
	ignores func(*corev1.Node) bool
}

// census returns the running census for a question, and starts one if there is none.
func (l *layout) census(q question) *census {
	id := q.topologyKey + " " + q.id
	c := l.censuses[id]
	if c == nil {
		c = l.newCensus(q)
		l.censuses[id] = c
	}
	c.lastUsed = l.attempts
	return c
}

func (l *layout) newCensus(q question) *census {
	t := l.topology(q.topologyKey)
	c := &census{topology: t, matches: q.matches, counts: make([]int64, t.domains), eligible: t.domains}
	if q.ignores != nil {
		c.ignored, c.eligible = make([]bool, len(l.nodes)), 0
		seen := make([]bool, t.domains)
		for i, n := range l.nodes {
			c.ignored[i] = q.ignores(n.node)
			if domain := t.domainOf[i]; !c.ignored[i] && domain != noDomain && !seen[domain] {
				seen[domain] = true
				c.eligible++
			}
		}
	}
	c.bySize = tally[int64]{0: int64(c.eligible)}
	for g := range q.among() {
		if q.matches(g) {
			for n, count := range g.nodes {
				c.add(n, count)
			}
		}
	}
	return c
}

func (c *census) add(n *nodeInfo, count int64) {
	if n.node == nil || !c.has(n) || c.ignored != nil && c.ignored[n.position] {
		return
	}
	size := &c.counts[c.domainOf[n.position]]
	c.bySize.add(*size, -1)
	*size += count
	c.bySize.add(*size, 1)
	c.total += count
	c.fewest = min(c.fewest, *size)
	for c.bySize[c.fewest] == 0 {
		c.fewest++
	}
}

// near returns the number of Pods in a node's domain, or 0 if it has none.
func (c *census) near(n *nodeInfo) int64 {
	if domain := c.domainOf[n.position]; domain != noDomain {
		return c.counts[domain]
	}
	return 0
}
