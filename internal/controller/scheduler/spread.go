package scheduler

import (
	"maps"
	"math"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// The skews of the constraints that Kubernetes gives a Pod that has none.
const (
	defaultHostnameSkew = 3
	defaultZoneSkew     = 5
)

// workloadCaches has the objects whose selectors decide what a Pod is spread from by default.
type workloadCaches struct {
	services     *reconcile.Index[*corev1.Service]
	controllers  *reconcile.Cache[*corev1.ReplicationController]
	replicaSets  *reconcile.Cache[*appsv1.ReplicaSet]
	statefulSets *reconcile.Cache[*appsv1.StatefulSet]
}

// firstSelected indexes a Service by the first label in its selector.
func firstSelected(service *corev1.Service) string {
	if len(service.Spec.Selector) == 0 {
		return ""
	}
	key := slices.Min(slices.Collect(maps.Keys(service.Spec.Selector)))
	return service.Namespace + "/" + key + "=" + service.Spec.Selector[key]
}

// defaultSelector matches the Pods that are in all of a Pod's Services, and that its controller selects.
func (c *workloadCaches) defaultSelector(pod *corev1.Pod) labels.Selector {
	required := labels.Set{}
	for key, value := range pod.Labels {
		for _, service := range c.services.Get(pod.Namespace + "/" + key + "=" + value) {
			if labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
				maps.Copy(required, service.Spec.Selector)
			}
		}
	}
	var ofController *metav1.LabelSelector
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		switch key := (reconcile.Key{Namespace: pod.Namespace, Name: owner.Name}); owner.APIVersion + " " + owner.Kind {
		case "v1 ReplicationController":
			if controller := c.controllers.Get(key); controller != nil {
				maps.Copy(required, controller.Spec.Selector)
			}
		case "apps/v1 ReplicaSet":
			if set := c.replicaSets.Get(key); set != nil {
				ofController = set.Spec.Selector
			}
		case "apps/v1 StatefulSet":
			if set := c.statefulSets.Get(key); set != nil {
				ofController = set.Spec.Selector
			}
		}
	}
	if ofController == nil {
		return labels.SelectorFromValidatedSet(required)
	}
	if len(ofController.MatchExpressions) == 0 && !labels.Conflicts(required, ofController.MatchLabels) {
		// This saves validating the labels again for each Pod.
		maps.Copy(required, ofController.MatchLabels)
		return labels.SelectorFromValidatedSet(required)
	}
	return narrowed(pods.Selector(ofController), required)
}

// narrowed returns a selector that also requires the labels.
func narrowed(selector labels.Selector, required labels.Set) labels.Selector {
	if len(required) == 0 {
		return selector
	}
	requirements, _ := labels.SelectorFromValidatedSet(required).Requirements()
	return selector.Add(requirements...)
}

// spread is a topology spread constraint, parsed.
type spread struct {
	corev1.TopologySpreadConstraint
	selector labels.Selector
}

func (a *attempt) spreads(action corev1.UnsatisfiableConstraintAction) (spreads []spread) {
	for _, c := range a.pod.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable != action {
			continue
		}
		own := labels.Set{}
		for _, key := range c.MatchLabelKeys {
			if value, labelled := a.pod.Labels[key]; labelled {
				own[key] = value
			}
		}
		spreads = append(spreads, spread{c, narrowed(pods.Selector(c.LabelSelector), own)})
	}
	return spreads
}

func (a *attempt) defaultSpreads() []spread {
	selector := a.workloads.defaultSelector(a.pod)
	if selector.Empty() {
		return nil
	}
	return []spread{
		{corev1.TopologySpreadConstraint{TopologyKey: corev1.LabelHostname, MaxSkew: defaultHostnameSkew}, selector},
		{corev1.TopologySpreadConstraint{TopologyKey: corev1.LabelTopologyZone, MaxSkew: defaultZoneSkew}, selector},
	}
}

// countSpread counts a constraint's Pods. It ignores the nodes that the constraint's policies leave out, and those that
// lack the label of any constraint in together.
func (a *attempt) countSpread(c spread, topologyKey string, together []spread) *census {
	pod, namespace, selector := a.pod, a.pod.Namespace, c.selector
	q := question{
		topologyKey: topologyKey,
		matches: func(g *podGroup) bool {
			return g.namespace == namespace && !g.terminating && !selector.Empty() && selector.Matches(g.labels)
		},
		among: func() set[*podGroup] { return a.nodeCache.groups.withAll(requiredLabels(selector, namespace)) },
	}
	// rules has what decides which nodes are ignored.
	var rules corev1.PodSpec
	var keys []string
	for _, other := range together {
		if other.TopologyKey != topologyKey {
			keys = append(keys, other.TopologyKey)
		}
	}
	if ptr.Deref(c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor {
		rules.NodeSelector = pod.Spec.NodeSelector
		if affinity := nodeAffinityOf(pod); affinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
			rules.Affinity = &corev1.Affinity{NodeAffinity: &affinity}
		}
	}
	byAffinity := rules.Affinity != nil || len(rules.NodeSelector) > 0
	byTaints := ptr.Deref(c.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor
	q.id = "spread " + namespace + "/" + selector.String()
	if byTaints {
		q.id, rules.Tolerations = "tolerant "+q.id, pod.Spec.Tolerations
	}
	// A node that is its own domain is read only if it has passed the filters.
	if topologyKey != eachNode && (byAffinity || byTaints || len(keys) > 0) {
		q.id += "\n" + strings.Join(keys, " ") + "\n" + encoded(&rules)
		q.ignores = func(node *corev1.Node) bool {
			lacks := func(key string) bool { return !labels.Set(node.Labels).Has(key) }
			return slices.ContainsFunc(keys, lacks) || byAffinity && !a.selects(node) || byTaints && isRepelled(pod, node)
		}
	}
	return a.layout.census(q)
}

func (a *attempt) podTopologySpread() (hooks, *rejection) {
	h := hooks{score: a.scoreSpread}
	spreads := a.spreads(corev1.DoNotSchedule)
	if len(spreads) == 0 {
		return h, nil
	}
	censuses, slack := make([]*census, len(spreads)), make([]int64, len(spreads))
	for i, c := range spreads {
		censuses[i], slack[i] = a.countSpread(c, c.TopologyKey, spreads), int64(c.MaxSkew)
		if c.selector.Matches(labels.Set(a.pod.Labels)) {
			slack[i]--
		}
	}
	unlabelled := reject("node(s) didn't match pod topology spread constraints (missing required label)", 0)
	skewed := reject("node(s) didn't match pod topology spread constraints", podLeft|podsMoved)
	h.filter = func(n *nodeInfo) *rejection {
		for i, c := range censuses {
			limit := slack[i]
			if c.eligible >= int(ptr.Deref(spreads[i].MinDomains, 1)) {
				limit += c.fewest
			}
			if !c.has(n) {
				return unlabelled
			}
			if c.near(n) > limit {
				return skewed
			}
		}
		return nil
	}
	return h, nil
}

// scoreSpread prefers the nodes whose domains have the fewest Pods. A node that lacks the label of one of the Pod's own
// constraints scores 0, while a default constraint just does not apply to it.
func (a *attempt) scoreSpread(fit []*nodeInfo, scores []int64) {
	required := a.spreads(corev1.ScheduleAnyway)
	spreads := required
	if len(a.pod.Spec.TopologySpreadConstraints) == 0 {
		spreads = a.defaultSpreads()
	}
	if len(spreads) == 0 {
		return
	}
	a.layout.scored = append(a.layout.scored[:0], fit...)
	scored := a.layout.scored
	for _, c := range required {
		t := a.layout.topology(c.TopologyKey)
		scored = slices.DeleteFunc(scored, func(n *nodeInfo) bool { return !t.has(n) })
	}
	if len(scored) == 0 {
		return
	}
	crowding := zeros(&a.layout.crowding, len(scored))
	for _, c := range spreads {
		a.addCrowding(crowding, scored, c, required)
	}
	lowest, highest := int64(math.Round(slices.Min(crowding))), int64(math.Round(slices.Max(crowding)))
	next := 0
	for i, n := range fit {
		if next == len(scored) || scored[next] != n {
			continue
		}
		scores[i] = maxScore
		if highest > 0 {
			scores[i] = maxScore * (highest + lowest - int64(math.Round(crowding[next]))) / highest
		}
		next++
	}
}

// addCrowding adds the Pods in each node's domain. They weigh more in a topology with many domains, where each has fewer.
// maxSkew is added to all, which makes the differences between them matter less.
func (a *attempt) addCrowding(crowding []float64, scored []*nodeInfo, c spread, required []spread) {
	t := a.layout.topology(c.TopologyKey)
	if t.domains == 0 {
		return
	}
	countBy, domains := eachNode, len(scored)
	if c.TopologyKey != corev1.LabelHostname {
		countBy, domains = c.TopologyKey, 0
		seen := make([]bool, t.domains+1) // The nodes with no domain count as one more.
		for _, n := range scored {
			if domain := t.domainOf[n.position] - noDomain; !seen[domain] {
				seen[domain] = true
				domains++
			}
		}
	}
	counts, weight := a.countSpread(c, countBy, required), math.Log(float64(domains+2))
	for i, n := range scored {
		if t.has(n) {
			crowding[i] += float64(counts.near(n))*weight + float64(c.MaxSkew-1)
		}
	}
}
