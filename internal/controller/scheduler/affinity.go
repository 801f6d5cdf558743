package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

type termKind int

const (
	preferred termKind = iota
	requiredAffinity
	requiredAntiAffinity
)

// term is a Pod affinity term, parsed. The API server has merged its label keys into its selector.
type term struct {
	// key is the same for terms that match the same Pods in the same topology.
	key        string
	selector   labels.Selector
	namespaces []string
	// namespaceSelector may be nil.
	namespaceSelector labels.Selector
	topologyKey       string

	kind termKind
	// weight is what each match adds to a node's score. It is negative for anti-affinity.
	weight int64
}

// termsOf returns all of a Pod's affinity and anti-affinity terms.
func termsOf(pod *corev1.Pod) (terms []term) {
	if pod.Spec.Affinity == nil {
		return nil
	}
	add := func(given corev1.PodAffinityTerm, kind termKind, weight int64) {
		if len(given.Namespaces) == 0 && given.NamespaceSelector == nil {
			given.Namespaces = []string{pod.Namespace}
		}
		t := term{encoded(&given), pods.Selector(given.LabelSelector), given.Namespaces, nil, given.TopologyKey, kind, weight}
		if given.NamespaceSelector != nil {
			t.namespaceSelector = pods.Selector(given.NamespaceSelector)
		}
		terms = append(terms, t)
	}
	if affinity := pod.Spec.Affinity.PodAffinity; affinity != nil {
		for _, t := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
			add(t, requiredAffinity, 1) // Once the Pod is placed, the Pods that it needs are drawn a little to it.
		}
		for _, t := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
			add(t.PodAffinityTerm, preferred, int64(t.Weight))
		}
	}
	if affinity := pod.Spec.Affinity.PodAntiAffinity; affinity != nil {
		for _, t := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
			add(t, requiredAntiAffinity, 0)
		}
		for _, t := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
			add(t.PodAffinityTerm, preferred, -int64(t.Weight))
		}
	}
	return terms
}

func (t *term) requiredLabels() []label {
	if t.namespaceSelector != nil {
		return requiredLabels(t.selector)
	}
	return requiredLabels(t.selector, t.namespaces...)
}

func (s *scheduler) covers(t *term, namespace string) bool {
	if slices.Contains(t.namespaces, namespace) {
		return true
	}
	if t.namespaceSelector == nil {
		return false
	}
	found := s.namespaces.Get(reconcile.Key{Name: namespace})
	return found != nil && t.namespaceSelector.Matches(labels.Set(found.Labels))
}

func (s *scheduler) matchesAll(namespace string, podLabels labels.Set, terms ...term) bool {
	for i := range terms {
		if !s.covers(&terms[i], namespace) || !terms[i].selector.Matches(podLabels) {
			return false
		}
	}
	return true
}

// countMatches counts the Pods that match all the terms.
func (a *attempt) countMatches(topologyKey string, terms ...term) *census {
	id, s := "matches ", a.scheduler
	for _, t := range terms {
		id += t.key
	}
	return a.layout.census(question{
		id: id, topologyKey: topologyKey,
		matches: func(g *podGroup) bool { return s.matchesAll(g.namespace, g.labels, terms...) },
		among:   func() set[*podGroup] { return s.nodeCache.groups.withAll(terms[0].requiredLabels()) },
	})
}

// countHolders counts the Pods that have a term.
func (a *attempt) countHolders(held *heldTerm) *census {
	id := held.id
	return a.layout.census(question{
		id: "holds " + id, topologyKey: held.topologyKey,
		matches: func(g *podGroup) bool {
			return slices.ContainsFunc(g.terms, func(t *heldTerm) bool { return t.id == id })
		},
		among: func() set[*podGroup] { return held.holders },
	})
}

// podAffinity counts the Pods that this Pod must be near, must avoid, or is avoided by, and those that change its score.
type podAffinity struct {
	needed, avoided, avoiding []*census
	// matchesItself lets the first of some Pods that need each other go anywhere.
	matchesItself bool
	weighted      []weightedCensus
	// avoidingLeft is the change when a Pod that avoids this one has gone.
	avoidingLeft change
}

type weightedCensus struct {
	*census
	weight int64
}

func (a *attempt) interPodAffinity() (h hooks, _ *rejection) {
	if a.pod.Spec.Affinity == nil && len(a.nodeCache.groups.terms) == 0 && len(a.nodeCache.nominated) == 0 {
		return h, nil
	}
	c := &podAffinity{avoidingLeft: podLeftUnnoticed}
	if a.rt.Release().AtLeast(36) {
		c.avoidingLeft = podLeft
	}
	var needed []term
	for _, t := range termsOf(a.pod) {
		switch t.kind {
		case requiredAffinity:
			needed = append(needed, t)
		case requiredAntiAffinity:
			c.avoided = append(c.avoided, a.countMatches(t.topologyKey, t))
		case preferred:
			c.weighted = append(c.weighted, weightedCensus{a.countMatches(t.topologyKey, t), t.weight})
		}
	}
	for _, t := range needed {
		c.needed = append(c.needed, a.countMatches(t.topologyKey, needed...))
	}
	c.matchesItself = a.matchesAll(a.pod.Namespace, a.pod.Labels, needed...)
	for _, held := range a.termsAboutPod() {
		if held.kind == requiredAntiAffinity {
			c.avoiding = append(c.avoiding, a.countHolders(held))
		} else {
			c.weighted = append(c.weighted, weightedCensus{a.countHolders(held), held.weight})
		}
	}
	if len(c.needed)+len(c.avoided)+len(c.avoiding) > 0 {
		h.filter = c.newFilter()
	}
	if len(c.weighted) > 0 {
		h.score = c.score
	}
	return h, nil
}

// termsAboutPod returns the other Pods' terms that match the Pod. They include those of nominated Pods, which count only
// while their node is filtered.
func (a *attempt) termsAboutPod() (terms []*heldTerm) {
	groups := &a.nodeCache.groups
	for _, keys := range a.nodeCache.nominated {
		for key := range keys {
			if pod := a.pods.Get(key); pod != nil && pod.Spec.Affinity != nil {
				if groups.byKey[groupKey(pod)] == nil {
					defer groups.dropIfEmpty(groups.groupOf(pod))
				}
			}
		}
	}
	for l := range indexLabels(a.pod.Namespace, a.pod.Labels) {
		for held := range groups.termsByLabel[l] {
			if a.matchesAll(a.pod.Namespace, a.pod.Labels, held.term) {
				terms = append(terms, held)
			}
		}
	}
	return terms
}

func (c *podAffinity) newFilter() func(*nodeInfo) *rejection {
	apart := reject("node(s) didn't match pod affinity rules", podsMoved)
	nearAvoided := reject("node(s) didn't match pod anti-affinity rules", podLeft)
	nearAvoiding := reject("node(s) didn't satisfy existing pods anti-affinity rules", c.avoidingLeft)
	return func(n *nodeInfo) *rejection {
		isNear := func(others *census) bool { return others.near(n) > 0 }
		switch {
		case slices.ContainsFunc(c.needed, func(needed *census) bool { return !needed.has(n) || !isNear(needed) && !c.isFirst() }):
			return apart
		case slices.ContainsFunc(c.avoided, isNear):
			return nearAvoided
		case slices.ContainsFunc(c.avoiding, isNear):
			return nearAvoiding
		}
		return nil
	}
}

func (c *podAffinity) isFirst() bool {
	return c.matchesItself && !slices.ContainsFunc(c.needed, func(needed *census) bool { return needed.total > 0 })
}

func (c *podAffinity) score(fit []*nodeInfo, scores []int64) {
	for _, w := range c.weighted {
		for i, n := range fit {
			scores[i] += w.weight * w.near(n)
		}
	}
	lowest := slices.Min(scores)
	for i := range scores {
		scores[i] -= lowest
	}
	normalize(scores)
}
