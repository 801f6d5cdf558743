package scheduler

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// attempt is one scheduling cycle for one Pod. It decides, and leaves the writes to the scheduler.
type attempt struct {
	*scheduler
	pod *corev1.Pod
	demand
	layout           *layout
	requiredAffinity nodeaffinity.RequiredNodeAffinity
	// candidates are the nodes that are worth filtering. NodeAffinity may narrow them.
	candidates []*nodeInfo
	// hooks has an entry for each plugin that has run its preFilter.
	hooks   []hooks
	filters []func(*nodeInfo) *rejection
	// hooksPassed is how many of hooks the Pod no longer waits for. It advances as each preBind becomes ready.
	hooksPassed atomic.Int32

	outcome
}

// outcome is what an attempt has decided.
type outcome struct {
	// chosen is the name of the selected node. deadline is when the Pod stops waiting for its preBind hooks.
	chosen   string
	deadline time.Time

	// The rest is for a Pod that fits nowhere.
	refusal, nominated string
	retryOn            change
	writes             []func(context.Context) error
	// failure is set by a filter that could not decide, which ends the attempt.
	failure error
}

func (s *scheduler) newAttempt(pod *corev1.Pod) *attempt {
	layout := s.nodeCache.currentLayout()
	layout.startAttempt()
	return &attempt{
		scheduler: s, pod: pod, demand: demandOf(pod), layout: layout, candidates: layout.nodes,
		requiredAffinity: nodeaffinity.GetRequiredNodeAffinity(pod), hooks: make([]hooks, 0, len(s.plugins)),
	}
}

// run filters and scores the nodes.
func (a *attempt) run() {
	if len(a.layout.nodes) == 0 {
		a.refusal = "no nodes available to schedule pods"
		return
	}
	a.nominated = a.pod.Status.NominatedNodeName
	for _, p := range a.plugins {
		h, r := p.preFilter(a)
		a.hooks = append(a.hooks, h)
		if r != nil {
			a.rejectEverywhere(r)
			return
		}
		if h.filter != nil {
			a.filters = append(a.filters, h.filter)
		}
	}
	if n := a.nodeCache.nodeInfos[a.nominated]; n != nil && n.node != nil && a.filter(n) == nil {
		a.chosen = n.name
		return
	}
	switch fit, rejections := a.findNodes(); {
	case a.failure != nil:
	case len(fit) > 0:
		a.chosen = a.best(fit).name
	default:
		a.explain(rejections)
	}
}

func (a *attempt) needsPreBind() bool {
	return slices.ContainsFunc(a.hooks, func(h hooks) bool { return h.preBind != nil })
}

// workspace has the slices that an attempt fills for each node, so that the next can use them again.
type workspace struct {
	fit, scored    []*nodeInfo
	rejections     []*rejection
	totals, scores []int64
	crowding       []float64
}

// zeros returns count zeros, in the array of buffer if that has room.
func zeros[T any](buffer *[]T, count int) []T {
	*buffer = slices.Grow((*buffer)[:0], count)[:count]
	clear(*buffer)
	return *buffer
}

// findNodes filters the candidates until it has enough. Like Kubernetes in a large cluster, it starts where the last search
// stopped. It returns rejections only if no node fits.
func (a *attempt) findNodes() (fit []*nodeInfo, rejections map[*nodeInfo]*rejection) {
	const atLeast = 100
	count := len(a.candidates)
	enough := max(atLeast, count*max(50-count/125, 5)/100)
	work := &a.layout.workspace
	fit = work.fit[:0]
	rejected := zeros(&work.rejections, count)
	next := 0
	if count > enough {
		next = a.nodeCache.nextNode % count
	}
	for left := count; left > 0 && len(fit) < enough; left-- {
		n := a.candidates[next]
		if r := a.filter(n); r == nil {
			fit = append(fit, n)
		} else if len(fit) == 0 {
			rejected[next] = r
		}
		if next++; next == count {
			next = 0
		}
	}
	if count > enough {
		a.nodeCache.nextNode = next
	}
	work.fit = fit
	if len(fit) > 0 {
		return fit, nil
	}
	rejections = make(map[*nodeInfo]*rejection, count)
	for i, n := range a.candidates {
		rejections[n] = rejected[i]
	}
	return nil, rejections
}

// filter checks a node both with and without the Pods that are nominated to it, unless their priority is lower. They may
// never arrive, so they can be in the Pod's way, but cannot satisfy its affinity.
func (a *attempt) filter(n *nodeInfo) *rejection {
	if len(a.nodeCache.nominated) > 0 {
		if r := a.filterWithNominated(n); r != nil {
			return r
		}
	}
	return a.runFilters(n)
}

func (a *attempt) filterWithNominated(n *nodeInfo) *rejection {
	expected := slices.DeleteFunc(a.nominatedTo(n), func(pod *corev1.Pod) bool { return corev1helpers.PodPriority(pod) < a.priority })
	if len(expected) == 0 {
		return nil
	}
	for _, pod := range expected {
		a.nodeCache.add(pod, n.name)
		defer a.nodeCache.remove(pod.UID)
	}
	return a.runFilters(n)
}

// nominatedTo returns the other Pods that are nominated to the node, and have not taken their room yet.
func (a *attempt) nominatedTo(n *nodeInfo) (nominated []*corev1.Pod) {
	for key := range a.nodeCache.nominated[n.name] {
		if pod := a.pods.Get(key); pod != nil && pod.UID != a.pod.UID && a.nodeCache.podInfos[pod.UID] == nil {
			nominated = append(nominated, pod)
		}
	}
	return nominated
}

func (a *attempt) runFilters(n *nodeInfo) *rejection {
	for _, filter := range a.filters {
		if r := filter(n); r != nil {
			return r
		}
	}
	return nil
}

// best returns the node with the highest score. Ties go to the node with the fewest Pods of the same controller, then the
// fewest Pods, then the first.
func (a *attempt) best(fit []*nodeInfo) *nodeInfo {
	if len(fit) == 1 {
		return fit[0]
	}
	totals, scores := zeros(&a.layout.totals, len(fit)), zeros(&a.layout.scores, len(fit))
	for i, h := range a.hooks {
		if h.score == nil {
			continue
		}
		clear(scores)
		h.score(fit, scores)
		weight := a.plugins[i].weight
		for j, score := range scores {
			totals[j] += weight * score
		}
	}
	var best *nodeInfo
	var fewest int64
	highest, siblings := slices.Max(totals), a.nodeCache.controlled[a.controller]
	for i, n := range fit {
		if totals[i] < highest {
			continue
		}
		count := siblings[n]
		if best == nil || count < fewest || count == fewest && n.podCount < best.podCount {
			best, fewest = n, count
		}
	}
	return best
}

// rejectEverywhere ends an attempt whose last plugin has ruled out every node.
func (a *attempt) rejectEverywhere(r *rejection) {
	a.retryOn = r.retryOn
	problem := strings.Join(r.reasons, ", ")
	if slices.ContainsFunc(a.plugins[len(a.hooks):], func(p plugin) bool { return p.name == "DynamicResources" }) {
		// In Kubernetes, that plugin's PostFilter then misses its own state, and its error ends the message.
		a.refusal = a.unavailable(problem) + " not found"
		return
	}
	a.runPostFilters(problem, nil)
}

// explain ends an attempt in which every candidate was rejected.
func (a *attempt) explain(rejections map[*nodeInfo]*rejection) {
	reasons := tally[string]{}
	reasons.add("node(s) didn't satisfy plugin(s) [NodeAffinity]", int64(len(a.layout.nodes)-len(a.candidates)))
	for _, r := range rejections {
		for _, reason := range r.reasons {
			reasons[reason]++
		}
		a.retryOn |= r.retryOn
	}
	a.runPostFilters(histogram(reasons), rejections)
}

func (a *attempt) runPostFilters(problem string, rejections map[*nodeInfo]*rejection) {
	var messages []string
	for _, h := range a.hooks {
		if h.postFilter == nil {
			continue
		}
		message, write := h.postFilter()
		if message != "" {
			messages = append(messages, message)
		}
		if write != nil {
			a.writes = append(a.writes, write)
		}
	}
	message, madeRoom := a.preempt(rejections)
	if madeRoom {
		messages = nil
	}
	if message != "" {
		messages = append(messages, "preemption: "+message)
	}
	a.refusal = strings.TrimSpace(a.unavailable(problem) + " " + strings.Join(messages, ", "))
}

func (a *attempt) unavailable(problem string) string {
	return fmt.Sprintf("0/%d nodes are available: %s.", len(a.layout.nodes), problem)
}

func histogram(reasons tally[string]) string {
	parts := make([]string, 0, len(reasons))
	for reason, count := range reasons {
		parts = append(parts, fmt.Sprintf("%d %s", count, reason))
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}
