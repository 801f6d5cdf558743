package devices

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/dynamic-resource-allocation/structured"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/reconcile"
)

// searchTimeout limits the search for devices on one node, which can take exponential time.
const searchTimeout = 10 * time.Second

// Attempt is the plugin's part in one attempt to schedule one Pod.
type Attempt struct {
	*Plugin
	pod *corev1.Pod
	// allocated and pending together are the Pod's claims.
	allocated, pending []claim
	// backed has the class of each extended resource that the Pod requests, and that devices can provide.
	backed map[corev1.ResourceName]string
	// resourceClaim is the claim for those resources, if an earlier attempt left one. It is also in allocated or pending.
	resourceClaim claim

	allocator structured.Allocator
	// planned is the version of inUse for which the allocator was made.
	planned uint64
	// plans has what Filter found on each node that fits.
	plans map[string]*plan
	// misplaced are the allocated claims that have kept the Pod off a node.
	misplaced []claim
	// reserved means that PreBind has written its plan.
	reserved bool
}

// A plan gives each pending claim its devices on one node.
type plan struct {
	// claims may end with one for extended resources, which has no name until it is created.
	claims      []claim
	allocations []resourcev1.AllocationResult
}

// PreFilter starts an attempt. It returns nil if the Pod needs no device. An error says why the Pod fits no node.
func (p *Plugin) PreFilter(pod *corev1.Pod) (*Attempt, error) {
	backed := p.backedResources(pod)
	if len(pod.Spec.ResourceClaims) == 0 && len(backed) == 0 {
		return nil, nil
	}
	claims, err := p.claimsOf(pod)
	if err != nil {
		return nil, err
	}
	a := &Attempt{Plugin: p, pod: pod, backed: backed, plans: map[string]*plan{}}
	if a.resourceClaim = p.resourceClaimOf(pod); a.resourceClaim != nil {
		claims = append(claims, a.resourceClaim)
	}
	if len(claims) == 0 && len(backed) == 0 {
		return nil, nil
	}
	for _, c := range claims {
		if c.Status.Allocation != nil {
			a.allocated = append(a.allocated, c)
			continue
		}
		if err := p.checkClasses(c); err != nil {
			return nil, err
		}
		a.pending = append(a.pending, c)
	}
	return a, nil
}

func (p *Plugin) checkClasses(c claim) error {
	for _, request := range c.Spec.Devices.Requests {
		if request.Exactly == nil && len(request.FirstAvailable) == 0 {
			// Only a dump can hold this.
			return fmt.Errorf("claim %s/%s, request %s: unknown request type", c.Namespace, c.Name, request.Name)
		}
		if request.Exactly != nil {
			if _, err := p.classes.Get(request.Exactly.DeviceClassName); err != nil {
				return fmt.Errorf("request %s: %w", request.Name, err)
			}
		}
		for _, sub := range request.FirstAvailable {
			if _, err := p.classes.Get(sub.DeviceClassName); err != nil {
				return fmt.Errorf("request %s/%s: %w", request.Name, sub.Name, err)
			}
		}
	}
	return nil
}

// Filter returns why the Pod cannot have its devices on a node, or "". An error, such as a selector's, ends the attempt.
func (a *Attempt) Filter(node *corev1.Node) (reason string, err error) {
	if a.plans[node.Name] != nil {
		return "", nil
	}
	usable := true
	for _, c := range a.allocated {
		if !a.isUsable(c, node) {
			usable = false
			if !slices.Contains(a.misplaced, c) {
				a.misplaced = append(a.misplaced, c)
			}
		}
	}
	found := &plan{claims: a.pending}
	switch requests, _ := a.resourceRequests(node); {
	case a.resourceClaim != nil:
		usable = usable && equality.Semantic.DeepEqual(requests, a.resourceClaim.Spec.Devices.Requests)
	case len(requests) > 0:
		found.claims = append(slices.Clip(a.pending), a.newResourceClaim(requests))
	}
	if len(found.claims) > 0 {
		switch found.allocations, err = a.allocate(node, found.claims); {
		case errors.Is(err, context.DeadlineExceeded):
			return "timed out trying to allocate devices", nil
		case errors.Is(err, structured.ErrFailedAllocationOnNode):
			return err.Error(), nil
		case err != nil:
			return "", err
		case len(found.allocations) < len(found.claims):
			return "cannot allocate all claims", nil
		}
	}
	if !usable {
		return "resourceclaim not available on the node", nil
	}
	a.plans[node.Name] = found
	return "", nil
}

// isUsable reports whether a Pod on the node could use a claim's allocation.
func (a *Attempt) isUsable(c claim, node *corev1.Node) bool {
	if _, err := a.isReady(c); err != nil {
		return false
	}
	if due, evicts := a.taints.Eviction(c); evicts && due.IsZero() {
		return false
	}
	selector := c.Status.Allocation.NodeSelector
	if selector == nil {
		return true
	}
	matches, _ := nodeaffinity.NewLazyErrorNodeSelector(selector).Match(node) // A term that does not parse matches nothing.
	return matches
}

func (a *Attempt) allocate(node *corev1.Node, claims []claim) ([]resourcev1.AllocationResult, error) {
	ctx, cancel := context.WithTimeout(context.Background(), searchTimeout)
	defer cancel()
	a.inUse.mu.RLock()
	defer a.inUse.mu.RUnlock()
	if a.allocator == nil {
		var err error
		a.planned = a.inUse.version
		a.allocator, err = structured.NewAllocator(ctx, a.features, a.inUse.state, a.classes, a.taints.Slices(), a.selectors())
		if err != nil {
			return nil, err
		}
	}
	return a.allocator.Allocate(ctx, node, claims)
}

// Score is higher for a node on which the Pod's requests get their earlier choices. The node must have passed Filter.
func (a *Attempt) Score(node *corev1.Node) (score int64) {
	found := a.plans[node.Name]
	for i, c := range found.claims {
		for _, request := range c.Spec.Devices.Requests {
			for rank, sub := range request.FirstAvailable {
				name := resourceclaim.CreateSubRequestRef(request.Name, sub.Name)
				isChosen := func(r resourcev1.DeviceRequestAllocationResult) bool { return r.Request == name }
				if slices.ContainsFunc(found.allocations[i].Devices.Results, isChosen) {
					score += int64(resourcev1.FirstAvailableDeviceRequestMaxSize - rank)
				}
			}
		}
	}
	return score
}

// PostFilter runs when no node fits. If a claim's allocation was in the way, and no other Pod has reserved it, it returns a write
// that deallocates it. The message is its part of the Pod's condition.
func (a *Attempt) PostFilter() (message string, write func(context.Context) error) {
	if a.resourceClaim != nil {
		// It was made for one node, and another may need other requests.
		return "deletion of ResourceClaim completed", a.discardResourceClaim
	}
	for _, c := range a.misplaced {
		if consumers := c.Status.ReservedFor; len(consumers) == 0 || len(consumers) == 1 && consumers[0].UID == a.pod.UID {
			return "deallocation of ResourceClaim completed", func(ctx context.Context) error { return a.deallocate(ctx, c) }
		}
	}
	return "still not schedulable", nil
}

func (a *Attempt) deallocate(ctx context.Context, c claim) error {
	c = c.DeepCopy()
	c.Status = resourcev1.ResourceClaimStatus{}
	if _, err := client.UpdateStatus(ctx, a.client, c); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deallocate ResourceClaim %s: %w", reconcile.KeyOf(c), err)
	}
	return nil
}
