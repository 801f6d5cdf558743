// Package autoscaler scales workloads as HorizontalPodAutoscalers ask.
package autoscaler

import (
	"context"
	"slices"
	"sync"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/reconcile"
)

type autoscaler = *autoscalingv2.HorizontalPodAutoscaler

// period is how often each autoscaler is evaluated.
const period = 15 * time.Second

type controller struct {
	rt          *reconcile.Runtime
	client      client.Client
	events      *reconcile.Recorder
	metrics     *metricsClient
	autoscalers *reconcile.Cache[autoscaler]
	pods        *reconcile.Cache[*corev1.Pod]
	queue       *reconcile.Queue[reconcile.Key]

	mu        sync.Mutex
	histories map[reconcile.Key]*history
	// selectors has the last selector of each autoscaler's target, by namespace and name.
	selectors map[string]map[string]labels.Selector
	// unprompted has, by namespace, the autoscalers since whose last evaluation no Pod has changed.
	unprompted map[string]map[reconcile.Key]struct{}
}

// Register adds the controller to a runtime. restConfig returns the configuration of a client for the metrics APIs.
func Register(rt *reconcile.Runtime, restConfig func(client.Identity) *rest.Config) {
	identity := client.Controller("horizontal-pod-autoscaler")
	c := &controller{
		rt: rt, client: rt.Client(identity), autoscalers: reconcile.CacheOf[autoscaler](rt), pods: reconcile.CacheOf[*corev1.Pod](rt),
		histories: map[reconcile.Key]*history{}, selectors: map[string]map[string]labels.Selector{},
		unprompted: map[string]map[reconcile.Key]struct{}{},
	}
	c.events = rt.Recorder(c.client, "horizontal-pod-autoscaler")
	c.metrics = newMetricsClient(rt, c.client, func() *rest.Config { return restConfig(identity) })
	c.queue = reconcile.NewQueue(rt, "horizontalpodautoscaling", c.reconcile)
	c.autoscalers.OnChange(func(old, a autoscaler) {
		switch key := reconcile.KeyOf(reconcile.Latest(old, a)); {
		case a == nil:
			c.forget(key)
		case old != nil && equality.Semantic.DeepEqual(old.Spec, a.Spec):
		case rt.Release().Enabled("HPAGeneration"):
			c.queue.Add(key)
		default:
			c.queue.AddAfter(key, period) // Even a new autoscaler waits for one period.
		}
	})
	c.pods.OnChange(func(old, pod *corev1.Pod) { c.prompt(reconcile.Latest(old, pod).Namespace) })
}

// prompt keeps an advance of the clock from skipping the next evaluation of a namespace's autoscalers.
func (c *controller) prompt(namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.unprompted[namespace] {
		c.queue.AddAfter(key, period)
	}
	delete(c.unprompted, namespace)
}

func (c *controller) forget(key reconcile.Key) {
	c.queue.CancelTimer(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.histories, key)
	delete(c.unprompted[key.Namespace], key)
	delete(c.selectors[key.Namespace], key.Name)
	if len(c.selectors[key.Namespace]) == 0 {
		delete(c.selectors, key.Namespace)
	}
	if len(c.unprompted[key.Namespace]) == 0 {
		delete(c.unprompted, key.Namespace)
	}
}

// begin returns an autoscaler's history, which only its reconcile may use.
func (c *controller) begin(key reconcile.Key) *history {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unprompted[key.Namespace] == nil {
		c.unprompted[key.Namespace] = map[reconcile.Key]struct{}{}
	}
	c.unprompted[key.Namespace][key] = struct{}{}
	if c.histories[key] == nil {
		c.histories[key] = &history{}
	}
	return c.histories[key]
}

// claim records an autoscaler's selector, and returns the sorted keys of all autoscalers that select any of its Pods.
func (c *controller) claim(key reconcile.Key, selector labels.Selector, selected []*corev1.Pod) (claimants []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.selectors[key.Namespace] == nil {
		c.selectors[key.Namespace] = map[string]labels.Selector{}
	}
	c.selectors[key.Namespace][key.Name] = selector
	for name, other := range c.selectors[key.Namespace] {
		if slices.ContainsFunc(selected, func(pod *corev1.Pod) bool { return other.Matches(labels.Set(pod.Labels)) }) {
			claimants = append(claimants, key.Namespace+"/"+name)
		}
	}
	slices.Sort(claimants)
	return claimants
}

// reconcile returns no error: a failure goes into the status and an Event, and waits for the next period.
func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	cached := c.autoscalers.Get(key)
	if cached == nil {
		c.forget(key)
		return nil
	}
	c.queue.CancelTimer(key)
	e := &evaluation{controller: c, autoscaler: cached.DeepCopy(), history: c.begin(key), now: c.rt.Clock().Now()}
	e.run(ctx)
	if !equality.Semantic.DeepEqual(cached.Status, e.autoscaler.Status) {
		_, err := client.EditStatus(ctx, c.client, cached, func(live autoscaler) bool {
			live.Status = *e.autoscaler.Status.DeepCopy()
			return true
		})
		if client.IgnoreNotFound(err) != nil {
			c.events.Warning(ctx, cached, "FailedUpdateStatus", "%v", err)
		}
	}
	if e.timeMatters {
		c.queue.AddAfter(key, period)
	} else {
		c.queue.Poll(key, period)
	}
	return nil
}
