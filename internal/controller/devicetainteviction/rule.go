package devicetainteviction

import (
	"context"
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/devicetaints"
	"kinship.dev/kinship/internal/reconcile"
)

func (c *controller) syncRule(ctx context.Context, key reconcile.Key) error {
	r := c.rules.Get(key)
	if r == nil {
		return nil
	}
	condition := metav1.Condition{
		Type: resourcev1.DeviceTaintConditionEvictionInProgress, Status: metav1.ConditionFalse,
		ObservedGeneration: r.Generation, LastTransitionTime: metav1.NewTime(c.rt.Clock().Now()),
	}
	switch reported := meta.FindStatusCondition(r.Status.Conditions, condition.Type); {
	case r.Spec.Taint.Effect == resourcev1.DeviceTaintEffectNoExecute:
		c.describeProgress(r, &condition)
	case reported != nil && reported.ObservedGeneration == r.Generation:
		return nil
	default:
		condition.Reason, condition.Message = "NoEffect", c.describeDryRun(r)
	}
	if !meta.SetStatusCondition(new(slices.Clone(r.Status.Conditions)), condition) {
		return nil
	}
	_, err := client.EditStatus(ctx, c.client, r, func(live rule) bool { return meta.SetStatusCondition(&live.Status.Conditions, condition) })
	return client.IgnoreNotFound(err)
}

// evictsUsers reports whether a claim's Pods are evicted, now or later, if the devices that a rule selects have the taint.
func evictsUsers(r rule, taint resourcev1.DeviceTaint, claim claim) bool {
	return slices.ContainsFunc(devicetaints.Results(claim), func(result resourcev1.DeviceRequestAllocationResult) bool {
		_, evicts := devicetaints.Deadline(taint, result.Tolerations)
		return evicts && devicetaints.Selects(r, result.Driver, result.Pool, result.Device)
	})
}

// countVictims counts the Pods that a rule has yet to evict, or would if its effect were NoExecute, and their namespaces.
func (c *controller) countVictims(r rule) (pods, namespaces int) {
	taint := r.Spec.Taint
	taint.Effect = resourcev1.DeviceTaintEffectNoExecute
	uids, names := sets.Set[types.UID]{}, sets.Set[string]{}
	for _, claim := range c.claims.All() {
		if evictsUsers(r, taint, claim) {
			for _, pod := range c.runningUsers(claim) {
				uids.Insert(pod.UID)
				names.Insert(pod.Namespace)
			}
		}
	}
	return len(uids), len(names)
}

func (c *controller) describeProgress(r rule, condition *metav1.Condition) {
	pods, namespaces := c.countVictims(r)
	c.mu.Lock()
	evicted := c.evicted[r.UID]
	c.mu.Unlock()
	var sentences []string
	condition.Reason = "NotStarted"
	if evicted > 0 {
		condition.Reason = "Completed"
		sentences = append(sentences, count(evicted, "pod", "pods")+" evicted since starting the controller.")
	}
	if pods > 0 {
		condition.Status, condition.Reason = metav1.ConditionTrue, "PodsPendingEviction"
		pending := count(pods, "pod needs", "pods need") + " to be evicted in " + count(namespaces, "namespace.", "different namespaces.")
		sentences = slices.Insert(sentences, 0, pending)
	}
	condition.Message = strings.Join(sentences, " ")
}

func (c *controller) describeDryRun(r rule) string {
	var published, allocated int
	for _, s := range c.slices.All() {
		for _, device := range s.Spec.Devices {
			if devicetaints.Selects(r, s.Spec.Driver, s.Spec.Pool.Name, device.Name) {
				published++
			}
		}
	}
	for _, claim := range c.claims.All() {
		for _, result := range devicetaints.Results(claim) {
			if devicetaints.Selects(r, result.Driver, result.Pool, result.Device) {
				allocated++
			}
		}
	}
	pods, namespaces := c.countVictims(r)
	return fmt.Sprintf("%s selected. %s selected. %s would be evicted in %s if the effect was NoExecute. "+
		"This information will not be updated again. Recreate the DeviceTaintRule to trigger an update.",
		count(published, "published device", "published devices"), count(allocated, "allocated device", "allocated devices"),
		count(pods, "pod", "pods"), count(namespaces, "namespace", "namespaces"))
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
