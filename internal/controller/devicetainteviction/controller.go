// Package devicetainteviction deletes the Pods that use a device with a NoExecute taint, and reports on each DeviceTaintRule.
package devicetainteviction

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/claimusers"
	"kinship.dev/kinship/internal/controller/shared/devicetaints"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

type (
	claim = *resourcev1.ResourceClaim
	rule  = *resourcev1.DeviceTaintRule
	slice = *resourcev1.ResourceSlice
)

// A controller's Pod is not evicted until it is this old. Its replacement may get the same device, so with no delay the cluster
// would never settle.
const minLifetime = time.Second

type controller struct {
	rt     *reconcile.Runtime
	client client.Client
	events *reconcile.Recorder
	taints devicetaints.Finder

	pods                  *reconcile.Cache[*corev1.Pod]
	claims                *reconcile.Cache[claim]
	slices                *reconcile.Cache[slice]
	rules                 *reconcile.Cache[rule]
	claimQueue, ruleQueue *reconcile.Queue[reconcile.Key]

	mu sync.Mutex
	// evicted counts the Pods that each rule has evicted.
	evicted map[types.UID]int
}

// Register adds the controller to a runtime, if its release has device taints.
func Register(rt *reconcile.Runtime) {
	if !rt.Release().Enabled("DRADeviceTaints") {
		return
	}
	c := &controller{
		rt: rt, client: rt.Client(client.Controller("device-taint-eviction-controller")), taints: devicetaints.New(rt),
		pods: reconcile.CacheOf[*corev1.Pod](rt), claims: reconcile.CacheOf[claim](rt),
		slices: reconcile.CacheOf[slice](rt), rules: reconcile.CacheOf[rule](rt), evicted: map[types.UID]int{},
	}
	c.events = rt.Recorder(c.client, "device-taint-eviction-controller")
	// One at a time, so that a Pod with two tainted claims is evicted once.
	c.claimQueue = reconcile.NewQueue(rt, "device-taint-eviction", c.syncClaim).Serial()
	c.ruleQueue = reconcile.NewQueue(rt, "device-taint-rule", c.syncRule)

	c.claims.Enqueue(c.claimQueue)
	c.pods.OnChange(func(old, pod *corev1.Pod) {
		for _, key := range claimusers.Claims(reconcile.Latest(old, pod)) {
			c.claimQueue.Add(key)
		}
	})
	c.slices.OnChange(func(old, s slice) {
		if hasTaints(old) || hasTaints(s) {
			c.enqueueClaims()
		}
	})
	c.rules.OnChange(func(old, r rule) {
		if r == nil {
			c.mu.Lock()
			delete(c.evicted, old.UID)
			c.mu.Unlock()
		} else if old == nil || old.Generation != r.Generation {
			c.enqueueClaims()
			c.ruleQueue.Add(reconcile.KeyOf(r))
		}
	})
}

func hasTaints(s slice) bool {
	return s != nil && slices.ContainsFunc(s.Spec.Devices, func(d resourcev1.Device) bool { return len(d.Taints) > 0 })
}

func (c *controller) enqueueClaims() {
	for _, claim := range c.claims.All() {
		if len(claim.Status.ReservedFor) > 0 {
			c.claimQueue.Add(reconcile.KeyOf(claim))
		}
	}
}

func (c *controller) syncClaim(ctx context.Context, key reconcile.Key) error {
	defer func() {
		for _, r := range c.rules.All() {
			c.ruleQueue.Add(reconcile.KeyOf(r))
		}
	}()
	claim := c.claims.Get(key)
	due, evicts := c.taints.Eviction(claim)
	if !evicts {
		c.claimQueue.CancelTimer(key)
		return nil
	}
	for _, pod := range c.runningUsers(claim) {
		at := due
		if oldEnough := pod.CreationTimestamp.Add(minLifetime); metav1.GetControllerOfNoCopy(pod) != nil && oldEnough.After(at) {
			at = oldEnough
		}
		if at.After(c.rt.Clock().Now()) {
			c.claimQueue.AddAt(key, at)
		} else if err := c.evict(ctx, pod, claim); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("evict Pod %s: %w", reconcile.KeyOf(pod), err)
		}
	}
	return nil
}

// runningUsers returns the Pods that have reserved a claim, have a node, and are not ending yet.
func (c *controller) runningUsers(claim claim) (users []*corev1.Pod) {
	for _, consumer := range claim.Status.ReservedFor {
		pod := c.pods.Get(reconcile.Key{Namespace: claim.Namespace, Name: consumer.Name})
		if pod != nil && pod.UID == consumer.UID && pod.Spec.NodeName != "" && pods.IsActive(pod) {
			users = append(users, pod)
		}
	}
	return users
}

func (c *controller) evict(ctx context.Context, pod *corev1.Pod, claim claim) error {
	c.events.Normal(ctx, pod, "DeviceTaintManagerEviction", "Marking for deletion")
	_, err := client.EditStatus(ctx, c.client, pod, func(live *corev1.Pod) bool {
		return pods.SetCondition(live, corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(c.rt.Clock().Now()),
			ObservedGeneration: live.Generation,
			Reason:             "DeletionByDeviceTaintManager", Message: "Device Taint manager: deleting due to NoExecute taint",
		})
	})
	if err == nil {
		err = client.Delete(ctx, c.client, pod, metav1.DeleteOptions{})
	}
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.rules.All() {
		if evictsUsers(r, r.Spec.Taint, claim) {
			c.evicted[r.UID]++
		}
	}
	return nil
}
