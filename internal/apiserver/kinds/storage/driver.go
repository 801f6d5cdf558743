package storage

import (
	"cmp"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type driver = *storagev1.CSIDriver

const (
	mutableAllocatableGate = "MutableCSINodeAllocatableCount"
	limitScalingGate       = "VolumeLimitScaling"
)

func driverRules(rel release.Release) *rules.Bound {
	flag := func(name, description string, get func(driver) *bool) rules.Column[driver] {
		return rules.Flag(name, description, func(d driver) bool { return ptr.Deref(get(d), false) })
	}
	return rules.For[driver]{
		AnyPrefixOnUpdate: true,
		Default:           func(d driver) { defaultDriver(rel, d) },
		Gated: rules.Gated(rel, func(gates *rules.Gates, d driver) {
			rules.Drop(gates, mutableAllocatableGate, &d.Spec.NodeAllocatableUpdatePeriodSeconds)
			rules.Drop(gates, "CSIServiceAccountTokenSecrets", &d.Spec.ServiceAccountTokenInSecrets)
			rules.Drop(gates, limitScalingGate, &d.Spec.PreventPodSchedulingIfMissing)
		}),
		// A new CSIDriver has no generation.
		PrepareUpdate: func(d, old driver) {
			if rules.SpecChanged(d, old) {
				d.Generation = old.Generation + 1
			}
		},
		Validate: check.Object(validateDriver),
		ValidateUpdate: check.Change(func(at check.At, d, old driver) {
			check.Immutable(at.Child("spec", "attachedRequired"), d.Spec.AttachRequired, old.Spec.AttachRequired)
			check.Immutable(at.Child("spec", "volumeLifecycleModes"), d.Spec.VolumeLifecycleModes, old.Spec.VolumeLifecycleModes)
		}),
		RequireVersion: true, ReturnDeleted: true,
		Columns: []rules.Column[driver]{
			rules.NameColumn[driver](),
			flag("AttachRequired", "Whether volumes are attached first.", func(d driver) *bool { return d.Spec.AttachRequired }),
			flag("PodInfoOnMount", "Whether a mount names its Pod.", func(d driver) *bool { return d.Spec.PodInfoOnMount }),
			flag("StorageCapacity", "Whether it reports free space.", func(d driver) *bool { return d.Spec.StorageCapacity }),
			rules.Text("TokenRequests", "The audiences of its tokens.", func(d driver) string {
				return cell.List(cell.Each(d.Spec.TokenRequests, func(r storagev1.TokenRequest) string { return r.Audience }), cell.Unset)
			}),
			flag("RequiresRepublish", "Whether mounts are renewed.", func(d driver) *bool { return d.Spec.RequiresRepublish }),
			rules.Text("Modes", "The kinds of volume that it serves.", func(d driver) string {
				return cell.List(cell.Each(d.Spec.VolumeLifecycleModes, func(m storagev1.VolumeLifecycleMode) string { return string(m) }), cell.None)
			}),
			rules.AgeColumn[driver](),
		},
	}.Bind()
}

func defaultDriver(rel release.Release, d driver) {
	spec := &d.Spec
	spec.AttachRequired = cmp.Or(spec.AttachRequired, new(true))
	for _, flag := range []**bool{&spec.PodInfoOnMount, &spec.StorageCapacity, &spec.RequiresRepublish, &spec.SELinuxMount} {
		*flag = cmp.Or(*flag, new(false))
	}
	if rel.Enabled(limitScalingGate) {
		spec.PreventPodSchedulingIfMissing = cmp.Or(spec.PreventPodSchedulingIfMissing, new(false))
	}
	spec.FSGroupPolicy = cmp.Or(spec.FSGroupPolicy, new(storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy))
	if len(spec.VolumeLifecycleModes) == 0 {
		spec.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent}
	}
}

func validateDriver(at check.At, d driver) {
	at, spec := at.Child("spec"), &d.Spec
	check.OneOfIfSet(at.Child("fsGroupPolicy"), spec.FSGroupPolicy,
		storagev1.FileFSGroupPolicy, storagev1.NoneFSGroupPolicy, storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy)
	for _, mode := range spec.VolumeLifecycleModes {
		check.OneOf(at.Child("volumeLifecycleModes"), mode, storagev1.VolumeLifecyclePersistent, storagev1.VolumeLifecycleEphemeral)
	}
	if seconds := ptr.Deref(spec.NodeAllocatableUpdatePeriodSeconds, 10); seconds < 10 {
		at.Child("nodeAllocatableUpdatePeriodSeconds").Invalid(seconds, "must be greater than or equal to 10 seconds")
	}
	if inSecrets := spec.ServiceAccountTokenInSecrets; inSecrets != nil && len(spec.TokenRequests) == 0 {
		at.Child("serviceAccountTokenInSecrets").Invalid(*inSecrets, "serviceAccountTokenInSecrets is set but no tokenRequests are specified")
	}
	var audiences check.Seen[string]
	for i, request := range spec.TokenRequests {
		at := at.Child("tokenRequests").Index(i)
		switch seconds := ptr.Deref(request.ExpirationSeconds, 600); {
		case audiences.Repeats(request.Audience):
			at.Child("audience").Duplicate(request.Audience)
		case seconds < 600:
			at.Child("expirationSeconds").Invalid(seconds, "may not specify a duration less than 10 minutes")
		case seconds > 1<<32:
			at.Child("expirationSeconds").Invalid(seconds, "may not specify a duration larger than 2^32 seconds")
		}
	}
}
