package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// term is a Pod affinity term, parsed. The API server has merged its label keys into its selector.
type term struct {
	selector, namespaceSelector labels.Selector
	namespaces                  []string
	topologyKey                 string
}

// domain is a topology domain: the nodes that share a value of one label.
type domain struct{ key, value string }

func termOf(pod *corev1.Pod, given corev1.PodAffinityTerm) term {
	t := term{pods.Selector(given.LabelSelector), pods.Selector(given.NamespaceSelector), given.Namespaces, given.TopologyKey}
	if len(given.Namespaces) == 0 && given.NamespaceSelector == nil {
		t.namespaces = []string{pod.Namespace}
	}
	return t
}

func termsOf(pod *corev1.Pod, given []corev1.PodAffinityTerm) []term {
	var terms []term
	for _, t := range given {
		terms = append(terms, termOf(pod, t))
	}
	return terms
}

func requiredAffinity(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		return affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

func requiredAntiAffinity(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		return affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

func (s *scheduler) covers(t term, namespace string) bool {
	if slices.Contains(t.namespaces, namespace) {
		return true
	}
	found := s.namespaces.Get(reconcile.Key{Name: namespace})
	return found != nil && t.namespaceSelector.Matches(labels.Set(found.Labels))
}

func (s *scheduler) matchesAll(terms []term, namespace string, podLabels labels.Set) bool {
	return !slices.ContainsFunc(terms, func(t term) bool { return !t.selector.Matches(podLabels) || !s.covers(t, namespace) })
}

// countMatches finds the Pods that match all the terms. For each, it adds weight to the Pod's topology domain under
// every term.
func (s *scheduler) countMatches(counts tally[domain], weight int64, terms ...term) {
	for namespace, groups := range s.nodeCache.groups {
		if !s.covers(terms[0], namespace) {
			continue
		}
		for _, g := range groups {
			if s.matchesAll(terms, namespace, g.labels) {
				for _, t := range terms {
					g.countIn(counts, t.topologyKey, weight)
				}
			}
		}
	}
}

func (g *podGroup) countIn(counts tally[domain], topologyKey string, weight int64) {
	for n, count := range g.nodeInfos {
		if n.node == nil {
			continue
		}
		if value, labelled := n.node.Labels[topologyKey]; labelled {
			counts.add(domain{topologyKey, value}, count*weight)
		}
	}
}

// sumFor adds up the counts of the domains that a node is in.
func sumFor(node *corev1.Node, counts tally[domain]) (sum int64) {
	if len(counts) > 0 {
		for key, value := range node.Labels {
			sum += counts[domain{key, value}]
		}
	}
	return sum
}

// podAffinity counts, by topology domain, the Pods that this Pod must be near, must avoid, or is avoided by.
type podAffinity struct {
	required                      []term
	attracting, avoided, avoiding tally[domain]
	// firstInGroup is set if no existing Pod matches the affinity terms but this Pod does. It may then go in any domain.
	firstInGroup bool
}

func (a *attempt) readPodAffinity() podAffinity {
	pod := a.pod
	if pod.Spec.Affinity == nil && len(a.nodeCache.withAntiAffinity) == 0 {
		return podAffinity{}
	}
	c := podAffinity{
		required:   termsOf(pod, requiredAffinity(pod)),
		attracting: tally[domain]{}, avoided: tally[domain]{}, avoiding: tally[domain]{},
	}
	if len(c.required) > 0 {
		a.countMatches(c.attracting, 1, c.required...)
		c.firstInGroup = len(c.attracting) == 0 && a.matchesAll(c.required, pod.Namespace, pod.Labels)
	}
	for _, t := range termsOf(pod, requiredAntiAffinity(pod)) {
		a.countMatches(c.avoided, 1, t)
	}
	for g := range a.nodeCache.withAntiAffinity {
		for i, t := range g.antiAffinity {
			if a.matchesAll(g.antiAffinity[i:i+1], pod.Namespace, pod.Labels) {
				g.countIn(c.avoiding, t.topologyKey, 1)
			}
		}
	}
	return c
}

func (a *attempt) filterPodAffinity(n *nodeInfo) filterResult {
	c := &a.podAffinity
	for _, t := range c.required {
		value, labelled := n.node.Labels[t.topologyKey]
		if !labelled || !c.firstInGroup && c.attracting[domain{t.topologyKey, value}] == 0 {
			return reject("node(s) didn't match pod affinity rules", podsMoved)
		}
	}
	switch {
	case sumFor(n.node, c.avoided) > 0:
		return reject("node(s) didn't match pod anti-affinity rules", podLeft)
	case sumFor(n.node, c.avoiding) > 0:
		return reject("node(s) didn't satisfy existing pods anti-affinity rules", podLeft)
	}
	return filterResult{}
}
