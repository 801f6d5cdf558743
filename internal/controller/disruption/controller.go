// Package disruption keeps the status of PodDisruptionBudgets, by which evictions are allowed or
// refused.
package disruption

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// deletionTimeout is how long a Pod may go undeleted after its disruption was recorded.
const deletionTimeout = 2 * time.Minute

type controller struct {
	rt          *reconcile.Runtime
	client      client.Client
	events      *reconcile.Recorder
	budgets     *reconcile.Cache[*policyv1.PodDisruptionBudget]
	pods        *reconcile.Cache[*corev1.Pod]
	replicaSets *reconcile.Cache[*appsv1.ReplicaSet]
	queue       *reconcile.Queue[reconcile.Key]
	overlaps    *reconcile.Queue[overlap]
	// selectors holds each PDB's selector, by namespace and name. Only handlers use it.
	selectors map[string]map[string]labels.Selector

	// evicted has the UID of each Pod named in a PDB's disruptedPods. A StatefulSet can recreate the Pod before the PDB's
	// next reconcile, and the replacement must not count as disrupted.
	mu      sync.Mutex
	evicted map[eviction]types.UID
}

type eviction struct {
	budget types.UID
	pod    string
}

// An overlap is a Pod that several PDBs cover, and the first of those by name.
type overlap struct {
	pod    corev1.ObjectReference
	budget string
}

// Register adds the disruption controller to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Controller("disruption-controller"))
	c := &controller{
		rt: rt, client: cluster, events: rt.Recorder(cluster, "controllermanager"),
		budgets: reconcile.CacheOf[*policyv1.PodDisruptionBudget](rt),
		pods:    reconcile.CacheOf[*corev1.Pod](rt), replicaSets: reconcile.CacheOf[*appsv1.ReplicaSet](rt),
		selectors: map[string]map[string]labels.Selector{}, evicted: map[eviction]types.UID{},
	}
	c.queue = reconcile.NewQueue(rt, "disruption", c.reconcile)
	c.overlaps = reconcile.NewQueue(rt, "disruption-overlap", c.reportOverlap)
	c.budgets.OnChange(c.noteSelector)
	c.budgets.OnChange(c.noteEvictions)
	c.budgets.Enqueue(c.queue)
	c.pods.OnChange(c.podChanged)
	c.clearStaleTargets()
}

func (c *controller) noteSelector(old, budget *policyv1.PodDisruptionBudget) {
	if budget == nil {
		delete(c.selectors[old.Namespace], old.Name)
		if len(c.selectors[old.Namespace]) == 0 {
			delete(c.selectors, old.Namespace)
		}
		return
	}
	if c.selectors[budget.Namespace] == nil {
		c.selectors[budget.Namespace] = map[string]labels.Selector{}
	}
	c.selectors[budget.Namespace][budget.Name] = pods.Selector(budget.Spec.Selector)
}

func (c *controller) noteEvictions(old, budget *policyv1.PodDisruptionBudget) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old != nil {
		for name, when := range old.Status.DisruptedPods {
			if budget == nil || !budget.Status.DisruptedPods[name].Time.Equal(when.Time) {
				delete(c.evicted, eviction{old.UID, name})
			}
		}
	}
	if budget != nil {
		for name := range budget.Status.DisruptedPods {
			key := eviction{budget.UID, name}
			if pod := c.pods.Get(reconcile.Key{Namespace: budget.Namespace, Name: name}); pod != nil && c.evicted[key] == "" {
				c.evicted[key] = pod.UID
			}
		}
	}
}

func (c *controller) isReplacement(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	uid := c.evicted[eviction{budget.UID, pod.Name}]
	return uid != "" && uid != pod.UID
}

func (c *controller) podChanged(old, pod *corev1.Pod) {
	latest := reconcile.Latest(old, pod)
	var covering []string
	for name, selector := range c.selectors[latest.Namespace] {
		covers := selector.Matches(labels.Set(latest.Labels))
		if covers {
			covering = append(covering, name)
		}
		if covers || old != nil && selector.Matches(labels.Set(old.Labels)) {
			c.queue.Add(reconcile.Key{Namespace: latest.Namespace, Name: name})
		}
	}
	if len(covering) > 1 {
		c.overlaps.Add(overlap{reconcile.Involved(latest), slices.Min(covering)})
	}
}

func (c *controller) reportOverlap(ctx context.Context, o overlap) error {
	c.events.Record(ctx, o.pod, corev1.EventTypeWarning, "MultiplePodDisruptionBudgets",
		fmt.Sprintf("Pod %q/%q matches multiple PodDisruptionBudgets.  Chose %q arbitrarily.", o.pod.Namespace, o.pod.Name, o.budget))
	return nil
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	budget := c.budgets.Get(key)
	if budget == nil {
		c.queue.CancelTimer(key)
		return nil
	}
	return client.IgnoreNotFound(c.updateStatus(ctx, budget))
}
