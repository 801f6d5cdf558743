// Package devicetaints finds the taints of devices, which come from their ResourceSlices and from DeviceTaintRules.
package devicetaints

import (
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

type (
	slice  = *resourcev1.ResourceSlice
	rule   = *resourcev1.DeviceTaintRule
	result = resourcev1.DeviceRequestAllocationResult
)

// Finder reads taints from the caches.
type Finder struct {
	slices *reconcile.Cache[slice]
	byPool *reconcile.Index[slice]
	rules  *reconcile.Cache[rule]
}

// New returns a finder. Call it before Run.
func New(rt *reconcile.Runtime) Finder {
	f := Finder{slices: reconcile.CacheOf[slice](rt), rules: reconcile.CacheOf[rule](rt)}
	f.byPool = f.slices.NewIndex(func(s slice) string { return s.Spec.Driver + "/" + s.Spec.Pool.Name })
	return f
}

// Selects reports whether a rule taints a device.
func Selects(r rule, driver, pool, device string) bool {
	s := r.Spec.DeviceSelector
	return s != nil && ptr.Deref(s.Driver, driver) == driver && ptr.Deref(s.Pool, pool) == pool && ptr.Deref(s.Device, device) == device
}

// Slices returns every ResourceSlice, with the rules' taints added to its devices.
func (f Finder) Slices() []*resourcev1.ResourceSlice {
	all := f.slices.All()
	for _, r := range f.rules.All() {
		for i, s := range all {
			for j, device := range s.Spec.Devices {
				if !Selects(r, s.Spec.Driver, s.Spec.Pool.Name, device.Name) {
					continue
				}
				if all[i] == s {
					all[i] = s.DeepCopy()
				}
				tainted := &all[i].Spec.Devices[j]
				tainted.Taints = append(tainted.Taints, r.Spec.Taint)
			}
		}
	}
	return all
}

// taintsOn returns the taints of an allocated device. Only the newest generation of its pool counts.
func (f Finder) taintsOn(r result) []resourcev1.DeviceTaint {
	var taints []resourcev1.DeviceTaint
	pool, newest := f.byPool.Get(r.Driver+"/"+r.Pool), int64(0)
	for _, s := range pool {
		newest = max(newest, s.Spec.Pool.Generation)
	}
	for _, s := range pool {
		for _, device := range s.Spec.Devices {
			if s.Spec.Pool.Generation == newest && device.Name == r.Device {
				taints = append(taints, device.Taints...)
			}
		}
	}
	for _, rule := range f.rules.All() {
		if Selects(rule, r.Driver, r.Pool, r.Device) {
			taints = append(taints, rule.Spec.Taint)
		}
	}
	return taints
}

// Eviction returns when the Pods that use a claim must be evicted. evicts is false if they may stay.
func (f Finder) Eviction(claim *resourcev1.ResourceClaim) (due time.Time, evicts bool) {
	for _, r := range Results(claim) {
		for _, taint := range f.taintsOn(r) {
			if at, ok := Deadline(taint, r.Tolerations); ok && (!evicts || at.Before(due)) {
				due, evicts = at, true
			}
		}
	}
	return due, evicts
}

// Deadline returns when a taint evicts the users of a device that was allocated with the tolerations. That is the zero time if
// none of them matches. evicts is false if the taint never evicts them.
func Deadline(taint resourcev1.DeviceTaint, tolerations []resourcev1.DeviceToleration) (due time.Time, evicts bool) {
	if taint.Effect != resourcev1.DeviceTaintEffectNoExecute {
		return due, false
	}
	for _, toleration := range tolerations {
		if !resourceclaim.ToleratesTaint(toleration, taint) {
			continue
		}
		if toleration.TolerationSeconds == nil || taint.TimeAdded == nil {
			return time.Time{}, false
		}
		if end := taint.TimeAdded.Add(pods.Seconds(max(*toleration.TolerationSeconds, 0))); due.IsZero() || end.Before(due) {
			due = end
		}
	}
	return due, true
}

// Results returns the devices that are allocated to a claim, which may be nil.
func Results(claim *resourcev1.ResourceClaim) []resourcev1.DeviceRequestAllocationResult {
	if claim == nil || claim.Status.Allocation == nil {
		return nil
	}
	return claim.Status.Allocation.Devices.Results
}
