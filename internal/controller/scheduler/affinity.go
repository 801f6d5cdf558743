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

// domain is the nodes that share a value of one label.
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

// countMatches adds weight, for each Pod that matches all of the terms, to its domain under each.
func (s *scheduler) countMatches(counts tally[domain], weight int64, terms ...term) {
	for namespace, flocks := range s.ledger.flocks {
		if !s.covers(terms[0], namespace) {
			continue
		}
		for _, f := range flocks {
			if s.matchesAll(terms, namespace, f.labels) {
				for _, t := range terms {
					f.countIn(counts, t.topologyKey, weight)
				}
			}
		}
	}
}

func (f *flock) countIn(counts tally[domain], topologyKey string, weight int64) {
	for s, count := range f.sites {
		if s.node == nil {
			continue
		}
		if value, labelled := s.node.Labels[topologyKey]; labelled {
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

// company is where the Pods are that a Pod must be with, must avoid, or is avoided by.
type company struct {
	seeks                       []term
	sought, shunned, shunningIt tally[domain]
	// pioneer is true of the first of Pods that seek each other, which has to go somewhere.
	pioneer bool
}

func (a *attempt) readCompany() company {
	pod := a.pod
	if pod.Spec.Affinity == nil && len(a.ledger.wary) == 0 {
		return company{}
	}
	c := company{seeks: termsOf(pod, requiredAffinity(pod)), sought: tally[domain]{}, shunned: tally[domain]{}, shunningIt: tally[domain]{}}
	if len(c.seeks) > 0 {
		a.countMatches(c.sought, 1, c.seeks...)
		c.pioneer = len(c.sought) == 0 && a.matchesAll(c.seeks, pod.Namespace, pod.Labels)
	}
	for _, t := range termsOf(pod, requiredAntiAffinity(pod)) {
		a.countMatches(c.shunned, 1, t)
	}
	for f := range a.ledger.wary {
		for i, t := range f.shuns {
			if a.matchesAll(f.shuns[i:i+1], pod.Namespace, pod.Labels) {
				f.countIn(c.shunningIt, t.topologyKey, 1)
			}
		}
	}
	return c
}

func (a *attempt) wrongCompany(s *site) objection {
	c := &a.company
	for _, t := range c.seeks {
		if value, labelled := s.node.Labels[t.topologyKey]; !labelled || !c.pioneer && c.sought[domain{t.topologyKey, value}] == 0 {
			return object("node(s) didn't match pod affinity rules", podsMoved)
		}
	}
	switch {
	case sumFor(s.node, c.shunned) > 0:
		return object("node(s) didn't match pod anti-affinity rules", podLeft)
	case sumFor(s.node, c.shunningIt) > 0:
		return object("node(s) didn't satisfy existing pods anti-affinity rules", podLeft)
	}
	return objection{}
}
