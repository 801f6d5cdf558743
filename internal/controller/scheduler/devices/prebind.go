package devices

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/claimusers"
	"kinship.dev/kinship/internal/controller/shared/devicetaints"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// bindingTimeout is how long a driver has, from the allocation, to meet a device's binding conditions.
const bindingTimeout = 10 * time.Minute

// PreBind allocates the Pod's claims on the chosen node and reserves them, the first time that it is called. It reports
// whether the devices' binding conditions are met.
func (a *Attempt) PreBind(ctx context.Context, node *corev1.Node) (ready bool, err error) {
	first := !a.reserved
	if first {
		if err := a.reserveAll(ctx, node); err != nil {
			return false, err
		}
		a.reserved = true
		a.rt.Sync()
	}
	ready = true
	for _, reserved := range a.allocated {
		c := a.claims.Get(reconcile.KeyOf(reserved))
		if c == nil || !resourceclaim.IsReservedForPod(a.pod, c, false) {
			return false, fmt.Errorf("claim %s is no longer reserved for the Pod", reserved.Name)
		}
		met, err := a.isReady(c)
		if err != nil {
			return false, err
		}
		ready = ready && met
	}
	if first && !ready {
		a.events.Report(ctx, reconcile.Report{
			Regarding: reconcile.Involved(a.pod), Type: corev1.EventTypeNormal, Reason: "BindingConditionsPending", Action: "Scheduling",
			Note: "waiting for binding conditions for device on node " + node.Name,
		})
	}
	return ready, nil
}

// reserveAll writes the node's plan. Afterwards, a.allocated has all of the Pod's claims.
func (a *Attempt) reserveAll(ctx context.Context, node *corev1.Node) error {
	found := a.plans[node.Name]
	// The Pod may have waited for its volumes since the plan was made, while other Pods took its devices.
	if len(found.claims) > 0 && a.inUse.changedSince(a.planned) {
		var err error
		a.allocator = nil
		if found.allocations, err = a.allocate(node, found.claims); err != nil {
			return err
		}
		if len(found.allocations) < len(found.claims) {
			return fmt.Errorf("cannot allocate all claims on node %s any longer", node.Name)
		}
	}
	for _, c := range a.allocated {
		if err := a.reserve(ctx, c, nil); err != nil {
			return err
		}
	}
	for i, c := range found.claims {
		if c.Name == "" {
			created, err := client.Create(ctx, a.client, c)
			if err != nil {
				return fmt.Errorf("create claim for extended resources: %w", err)
			}
			c, a.resourceClaim = created, created
		}
		if err := a.reserve(ctx, c, a.finish(c, &found.allocations[i])); err != nil {
			return err
		}
		a.allocated = append(a.allocated, c)
	}
	return a.recordResourceClaim(ctx, node)
}

// finish adds to an allocation what the allocator leaves to the scheduler.
func (a *Attempt) finish(c claim, allocation *resourcev1.AllocationResult) *resourcev1.AllocationResult {
	if a.features.DeviceBindingAndStatus {
		allocation.AllocationTimestamp = new(metav1.NewTime(a.rt.Clock().Now()))
	}
	if a.rt.Release().AtLeast(37) {
		return allocation
	}
	// The allocator leaves out the requests of a configuration that applies to all of them, which older releases name.
	var all []string
	for _, result := range allocation.Devices.Results {
		if !slices.Contains(all, result.Request) {
			all = append(all, result.Request)
		}
	}
	unmatched := c.Spec.Devices.Config
	for i := range allocation.Devices.Config {
		config := &allocation.Devices.Config[i]
		if config.Source == resourcev1.AllocationConfigSourceClass {
			if len(config.Requests) == 0 {
				config.Requests = all
			}
		} else if j := slices.IndexFunc(unmatched, func(asked resourcev1.DeviceClaimConfiguration) bool {
			return equality.Semantic.DeepEqual(asked.DeviceConfiguration, config.DeviceConfiguration)
		}); j >= 0 {
			config.Requests, unmatched = unmatched[j].Requests, unmatched[j+1:]
		}
	}
	return allocation
}

// reserve adds the Pod to a claim's consumers. If allocation is set, it also protects the claim, and allocates it.
func (a *Attempt) reserve(ctx context.Context, c claim, allocation *resourcev1.AllocationResult) error {
	if allocation != nil {
		_, err := client.Edit(ctx, a.client, c, func(live claim) bool {
			unprotected := live.DeletionTimestamp == nil && !slices.Contains(live.Finalizers, resourcev1.Finalizer)
			live.Finalizers = append(live.Finalizers, resourcev1.Finalizer)
			return unprotected
		})
		if err != nil {
			return fmt.Errorf("add finalizer to claim %s: %w", reconcile.KeyOf(c), err)
		}
	}
	target := client.RefTo(catalog.For[claim](), c)
	_, err := a.client.Edit(ctx, target, "status", func(obj catalog.Object) (bool, error) {
		live := obj.(claim)
		// The claim controller may have released the claim meanwhile, or someone deleted or allocated it.
		unprotected := allocation != nil && !slices.Contains(live.Finalizers, resourcev1.Finalizer)
		if live.DeletionTimestamp != nil || unprotected || !equality.Semantic.DeepEqual(live.Status.Allocation, c.Status.Allocation) {
			return false, client.Stale(target)
		}
		if allocation != nil {
			live.Status.Allocation = allocation
		} else if resourceclaim.IsReservedForPod(a.pod, live, false) {
			return false, nil
		}
		live.Status.ReservedFor = append(live.Status.ReservedFor, claimusers.Consumer(a.pod))
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("add reservation to claim %s: %w", reconcile.KeyOf(c), err)
	}
	return nil
}

// isReady reports whether every binding condition of a claim's devices is met. An error says that they never will be.
func (a *Attempt) isReady(c claim) (bool, error) {
	ready := true
	for _, result := range devicetaints.Results(c) {
		var conditions []metav1.Condition
		for _, report := range c.Status.Devices {
			sameShare := ptr.Deref(report.ShareID, "") == string(ptr.Deref(result.ShareID, ""))
			if report.Driver == result.Driver && report.Pool == result.Pool && report.Device == result.Device && sameShare {
				conditions = report.Conditions
			}
		}
		for _, name := range result.BindingFailureConditions {
			if meta.IsStatusConditionTrue(conditions, name) {
				failure := meta.FindStatusCondition(conditions, name)
				return false, fmt.Errorf("claim %s binding failed: reason=%s, message=%q", c.Name, failure.Reason, failure.Message)
			}
		}
		for _, name := range result.BindingConditions {
			ready = ready && meta.IsStatusConditionTrue(conditions, name)
		}
	}
	if ready {
		return true, nil
	}
	if since := c.Status.Allocation.AllocationTimestamp; since != nil && a.rt.Clock().Since(since.Time) >= bindingTimeout {
		return false, fmt.Errorf("claim %s binding timeout", c.Name)
	}
	return false, nil
}
