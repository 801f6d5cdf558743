package resource

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type slice = *resourcev1.ResourceSlice

func (v validator) sliceRules() *rules.Bound {
	node := func(s slice) string { return ptr.Deref(s.Spec.NodeName, "") }
	driver := func(s slice) string { return s.Spec.Driver }
	pool := func(s slice) string { return s.Spec.Pool.Name }
	fields := map[string]func(slice) string{resourcev1.ResourceSliceSelectorNodeName: node, resourcev1.ResourceSliceSelectorDriver: driver}
	if v.rel.AtLeast(37) {
		fields[resourcev1.ResourceSliceSelectorPoolName] = pool
	}
	bound := rules.For[slice]{
		AnyPrefixOnUpdate: true,
		PrepareCreate: func(s slice, now time.Time) {
			dropDisabled(v.rel, s, nil, dropFromSlice)
			stampDeviceTaints(s, now)
		},
		PrepareUpdate: func(s, old slice) {
			// Even a field that is then dropped raises the generation.
			if rules.SpecChanged(s, old) {
				s.Generation = old.Generation + 1
			}
			dropDisabled(v.rel, s, old, dropFromSlice)
		},
		Validate: check.Object(v.validateSlice),
		ValidateUpdate: check.Change(func(at check.At, s, old slice) {
			check.Immutable(at.Child("spec", "pool", "name"), s.Spec.Pool.Name, old.Spec.Pool.Name)
			check.Immutable(at.Child("spec", "driver"), s.Spec.Driver, old.Spec.Driver)
			check.Immutable(at.Child("spec", "nodeName"), s.Spec.NodeName, old.Spec.NodeName)
		}),
		Warn: func(s, _ slice) []string {
			if name := s.Spec.Driver; v.rel.AtLeast(35) && name != strings.ToLower(name) {
				return []string{fmt.Sprintf("spec.driver: driver names should be lowercase; %q contains uppercase characters", name)}
			}
			return nil
		},
		Changed:       rules.SpecChanged[slice],
		ReturnDeleted: true,
		Fields:        fields,
		Columns: []rules.Column[slice]{
			rules.NameColumn[slice](),
			rules.Text("Node", "The node that has the devices.", node),
			rules.Text("Driver", "The driver that publishes them.", driver),
			rules.Text("Pool", "The pool that they belong to.", pool),
			rules.AgeColumn[slice](),
		},
	}.Bind()
	return stampUpdates(bound, func(s, _ slice, now time.Time) { stampDeviceTaints(s, now) })
}

func (v validator) validateSlice(at check.At, s slice) {
	at, spec := at.Child("spec"), &s.Spec
	validateDriverName(at.Child("driver"), spec.Driver)
	validatePoolName(at.Child("pool", "name"), spec.Pool.Name)
	if spec.Pool.ResourceSliceCount <= 0 {
		at.Child("pool", "resourceSliceCount").Invalid(spec.Pool.ResourceSliceCount, "must be greater than zero")
	}
	if spec.Pool.Generation < 0 {
		at.Child("pool", "generation").Invalid(spec.Pool.Generation, "must be greater than or equal to zero")
	}

	const oneOf = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required"
	chosen := validateNodeChoice(at, spec.NodeName, spec.NodeSelector, spec.AllNodes)
	perDevice := validateOptIn(at.Child("perDeviceNodeSelection"), spec.PerDeviceNodeSelection)
	if perDevice {
		chosen = append(chosen, "`perDeviceNodeSelection`")
	}
	if len(chosen) == 0 {
		at.Required(oneOf)
	} else if len(chosen) > 1 {
		at.Invalid("{"+strings.Join(chosen, ", ")+"}", oneOf+", but multiple fields are set")
	}

	if len(spec.Devices) > 0 && len(spec.SharedCounters) > 0 {
		at.Invalid("", "only one of `sharedCounters` or `devices` is allowed")
	}
	limit := resourcev1.ResourceSliceMaxDevices
	if slices.ContainsFunc(spec.Devices, func(d resourcev1.Device) bool { return len(d.Taints)+len(d.ConsumesCounters) > 0 }) {
		limit = resourcev1.ResourceSliceMaxDevicesWithAdvancedFeatures
	}
	eachUnique(v, at.Child("devices"), spec.Devices, limit, "name", func(d resourcev1.Device) string { return d.Name },
		func(at check.At, d resourcev1.Device) { v.validateDevice(at, &d, perDevice) })
	eachUnique(v, at.Child("sharedCounters"), spec.SharedCounters, resourcev1.ResourceSliceMaxCounterSets, "name",
		func(set resourcev1.CounterSet) string { return set.Name },
		func(at check.At, set resourcev1.CounterSet) { validateCounters(at, "name", set.Name, set.Counters) })
}

// validateNodeChoice checks the fields that say which nodes reach a slice or a device, and returns the names of those that are set.
func validateNodeChoice(at check.At, name *string, selector *corev1.NodeSelector, all *bool) (chosen []string) {
	if name != nil && *name == "" {
		at.Child("nodeName").Invalid("", "must be either unset or set to a non-empty string")
	} else if name != nil {
		at.Child("nodeName").DNSSubdomain(*name)
		chosen = append(chosen, "`nodeName`")
	}
	if selector != nil {
		validateSingleTerm(at.Child("nodeSelector"), selector)
		chosen = append(chosen, "`nodeSelector`")
	}
	if validateOptIn(at.Child("allNodes"), all) {
		chosen = append(chosen, "`allNodes`")
	}
	return chosen
}

// validateOptIn checks a flag that may not be false, and returns whether it is true.
func validateOptIn(at check.At, flag *bool) bool {
	if flag != nil && !*flag {
		at.Invalid(false, "must be either unset or set to true")
	}
	return ptr.Deref(flag, false)
}

// validateCounters checks a counter set, or a device's use of one.
func validateCounters(at check.At, nameField, name string, counters map[string]resourcev1.Counter) {
	if at.Child(nameField).Present(name) {
		at.Child(nameField).DNSLabel(name)
	}
	at = at.Child("counters")
	if len(counters) == 0 {
		at.Required("")
	}
	if at.MaxItems(len(counters), resourcev1.ResourceSliceMaxCountersPerCounterSet) {
		for counter := range counters {
			entry(at, counter, content.DNS1123LabelMaxLength).DNSLabel(counter)
		}
	}
}
