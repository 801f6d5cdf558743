package resource

import (
	"cmp"
	"slices"
	"strings"
	"time"

	resourcev1 "k8s.io/api/resource/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type (
	claim    = *resourcev1.ResourceClaim
	template = *resourcev1.ResourceClaimTemplate
)

func (v validator) claimRules() *rules.Bound {
	return rules.For[claim]{
		Default:       defaultClaim,
		PrepareCreate: func(c claim, _ time.Time) { dropDisabled(v.rel, c, nil, v.dropFromClaim) },
		PrepareUpdate: func(c, old claim) {
			c.Status = *c.Status.DeepCopy() // It is old's.
			dropDisabled(v.rel, c, old, v.dropFromClaim)
		},
		ValidateCreate: check.Object(func(at check.At, c claim) { v.validateClaimSpec(at.Child("spec"), &c.Spec) }),
		ValidateUpdate: check.Change(func(at check.At, c, old claim) {
			check.Immutable(at.Child("spec"), c.Spec, old.Spec)
			if !v.rel.AtLeast(35) && rules.SpecChanged(c, old) {
				v.validateClaimSpec(at.Child("spec"), &c.Spec)
			}
		}),
		Parts:         map[string]rules.Part[claim]{"status": {Prepare: v.prepareStatus, Validate: check.Change(v.validateStatus)}},
		ReturnDeleted: true,
		Columns: []rules.Column[claim]{
			rules.NameColumn[claim](),
			rules.Text("State", "Whether it is pending, allocated, reserved or deleted.", claimState),
			rules.AgeColumn[claim](),
		},
	}.Bind()
}

func (v validator) templateRules() *rules.Bound {
	validate := func(at check.At, t template) {
		at.Child("spec", "metadata").TemplateMetadata(&t.Spec.ObjectMeta)
		v.validateClaimSpec(at.Child("spec", "spec"), &t.Spec.Spec)
	}
	return rules.For[template]{
		Default:        func(t template) { defaultClaimSpec(&t.Spec.Spec) },
		PrepareCreate:  func(t template, _ time.Time) { dropDisabled(v.rel, t, nil, v.dropFromTemplate) },
		PrepareUpdate:  func(t, old template) { dropDisabled(v.rel, t, old, v.dropFromTemplate) },
		ValidateCreate: check.Object(validate),
		ValidateUpdate: check.Change(func(at check.At, t, old template) {
			check.Immutable(at.Child("spec"), t.Spec, old.Spec)
			if rules.SpecChanged(t, old) {
				validate(at, t)
			}
		}),
		ReturnDeleted: true,
		Columns:       []rules.Column[template]{rules.NameColumn[template](), rules.AgeColumn[template]()},
	}.Bind()
}

func claimState(c claim) string {
	var states []string
	if c.DeletionTimestamp != nil {
		states = append(states, "deleted")
	}
	if c.Status.Allocation != nil {
		states = append(states, "allocated")
		if len(c.Status.ReservedFor) > 0 {
			states = append(states, "reserved")
		}
	}
	return cmp.Or(strings.Join(states, ","), "pending")
}

func defaultClaim(c claim) {
	defaultClaimSpec(&c.Spec)
	if c.Status.Allocation != nil {
		for _, result := range c.Status.Allocation.Devices.Results {
			defaultTolerations(result.Tolerations)
		}
	}
}

func defaultClaimSpec(spec *resourcev1.ResourceClaimSpec) {
	for _, request := range spec.Devices.Requests {
		if exact := request.Exactly; exact != nil {
			defaultAmount(&exact.AllocationMode, &exact.Count)
			defaultTolerations(exact.Tolerations)
		}
		for i := range request.FirstAvailable {
			sub := &request.FirstAvailable[i]
			defaultAmount(&sub.AllocationMode, &sub.Count)
			defaultTolerations(sub.Tolerations)
		}
	}
}

func defaultAmount(mode *resourcev1.DeviceAllocationMode, count *int64) {
	*mode = cmp.Or(*mode, resourcev1.DeviceAllocationModeExactCount)
	if *mode == resourcev1.DeviceAllocationModeExactCount {
		*count = cmp.Or(*count, 1)
	}
}

func (v validator) validateClaimSpec(at check.At, spec *resourcev1.ResourceClaimSpec) {
	at, devices := at.Child("devices"), &spec.Devices
	nameOf := func(r resourcev1.DeviceRequest) string { return r.Name }
	eachUnique(v, at.Child("requests"), devices.Requests, resourcev1.DeviceRequestsMaxSize, "name", nameOf, v.validateRequest)
	names := requestNamesOf(spec)
	eachItem(v, at.Child("constraints"), devices.Constraints, resourcev1.DeviceConstraintsMaxSize,
		func(at check.At, constraint resourcev1.DeviceConstraint) {
			eachName(v, at.Child("requests"), constraint.Requests, resourcev1.DeviceRequestsMaxSize, names.validateReference)
			v.validateConstraint(at, constraint)
		})
	eachItem(v, at.Child("config"), devices.Config, resourcev1.DeviceConfigMaxSize,
		func(at check.At, config resourcev1.DeviceClaimConfiguration) {
			eachName(v, at.Child("requests"), config.Requests, resourcev1.DeviceRequestsMaxSize, names.validateReference)
			v.validateConfiguration(at, config.DeviceConfiguration)
		})
}

func (v validator) validateRequest(at check.At, request resourcev1.DeviceRequest) {
	const oneOf = "exactly one of `exactly` or `firstAvailable` is required"
	at.Child("name").DNSLabel(request.Name)
	if hasChoices := len(request.FirstAvailable) > 0; request.Exactly == nil && !hasChoices {
		at.Required(oneOf)
	} else if request.Exactly != nil && hasChoices {
		at.Invalid(nil, oneOf+", but multiple fields are set")
	}
	if request.Exactly != nil {
		v.validateExactRequest(at.Child("exactly"), request.Exactly)
	}
	nameOf := func(sub resourcev1.DeviceSubRequest) string { return sub.Name }
	eachUnique(v, at.Child("firstAvailable"), request.FirstAvailable, resourcev1.FirstAvailableDeviceRequestMaxSize, "name", nameOf,
		func(at check.At, sub resourcev1.DeviceSubRequest) {
			at.Child("name").DNSLabel(sub.Name)
			v.validateExactRequest(at, &resourcev1.ExactDeviceRequest{
				DeviceClassName: sub.DeviceClassName, Selectors: sub.Selectors, AllocationMode: sub.AllocationMode, Count: sub.Count,
				Tolerations: sub.Tolerations,
			})
		})
}

func (v validator) validateExactRequest(at check.At, request *resourcev1.ExactDeviceRequest) {
	validateClassName(at.Child("deviceClassName"), request.DeviceClassName)
	v.validateSelectors(at.Child("selectors"), request.Selectors)
	all, exactCount := resourcev1.DeviceAllocationModeAll, resourcev1.DeviceAllocationModeExactCount
	check.OneOf(at.Child("allocationMode"), request.AllocationMode, all, exactCount)
	switch {
	case request.AllocationMode == all && request.Count != 0:
		at.Child("count").Invalid(request.Count, "must not be specified when allocationMode is 'All'")
	case request.AllocationMode == exactCount && request.Count <= 0:
		at.Child("count").Invalid(request.Count, "must be greater than zero")
	}
	v.validateTolerations(at.Child("tolerations"), request.Tolerations)
}

func (v validator) validateConstraint(at check.At, constraint resourcev1.DeviceConstraint) {
	switch {
	case constraint.MatchAttribute != nil:
		validateFullAttributeName(at.Child("matchAttribute"), *constraint.MatchAttribute)
	case constraint.DistinctAttribute != nil:
		validateFullAttributeName(at.Child("distinctAttribute"), *constraint.DistinctAttribute)
	case v.rel.Enabled(consumableCapacity):
		at.Required(`exactly one of "matchAttribute" or "distinctAttribute" is required`)
	default:
		at.Child("matchAttribute").Required("")
	}
}

// requestNames has the subrequests of each request of a claim.
type requestNames map[string][]resourcev1.DeviceSubRequest

func requestNamesOf(spec *resourcev1.ResourceClaimSpec) requestNames {
	names := requestNames{}
	for _, request := range spec.Devices.Requests {
		names[request.Name] = request.FirstAvailable
	}
	return names
}

// validateReference checks a reference of the form REQUEST or REQUEST/SUBREQUEST.
func (names requestNames) validateReference(at check.At, reference string) {
	request, sub, hasSub := strings.Cut(reference, "/")
	subs, found := names[request]
	if hasSub {
		found = slices.ContainsFunc(subs, func(r resourcev1.DeviceSubRequest) bool { return r.Name == sub })
	}
	if strings.Contains(sub, "/") {
		found = false
	} else if at.DNSLabel(request); hasSub {
		at.DNSLabel(sub)
	}
	if !found {
		at.Invalid(reference, "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'")
	}
}
