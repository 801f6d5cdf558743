package resource

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

const (
	maxAttributeName = resourcev1.DeviceMaxDomainLength + 1 + resourcev1.DeviceMaxIDLength
	maxValidValues   = 10
)

// validateDevice checks a device of a slice. perDevice says that each device of the slice chooses its own nodes.
func (v validator) validateDevice(at check.At, d *resourcev1.Device, perDevice bool) {
	at.Child("name").DNSLabel(d.Name)
	if count, limit := len(d.Attributes)+len(d.Capacity), resourcev1.ResourceSliceMaxAttributesAndCapacitiesPerDevice; count > limit {
		at.Invalid(count, fmt.Sprintf("the total number of attributes and capacities must not exceed %d", limit))
	}
	for name, attribute := range d.Attributes {
		at := entry(at.Child("attributes"), string(name), maxAttributeName)
		validateAttributeName(at, string(name))
		v.validateAttribute(at, attribute)
	}
	for name, capacity := range d.Capacity {
		at := entry(at.Child("capacity"), string(name), maxAttributeName)
		validateAttributeName(at, string(name))
		if capacity.RequestPolicy != nil && !ptr.Deref(d.AllowMultipleAllocations, false) {
			at.Child("requestPolicy").Forbidden("allowMultipleAllocations must be true")
		} else if capacity.RequestPolicy != nil {
			v.validateRequestPolicy(at.Child("requestPolicy"), capacity.RequestPolicy, capacity.Value)
		}
	}
	eachItem(v, at.Child("taints"), d.Taints, resourcev1.DeviceTaintsMaxLength, validateTaint)
	eachUnique(v, at.Child("consumesCounters"), d.ConsumesCounters, resourcev1.ResourceSliceMaxDeviceCounterConsumptionsPerDevice,
		"counterSet", func(use resourcev1.DeviceCounterConsumption) string { return use.CounterSet },
		func(at check.At, use resourcev1.DeviceCounterConsumption) {
			validateCounters(at, "counterSet", use.CounterSet, use.Counters)
		})
	v.validateBindingConditions(at, d.BindingConditions, d.BindingFailureConditions)
	validateDeviceNodes(at, d, perDevice)
}

func validateDeviceNodes(at check.At, d *resourcev1.Device, perDevice bool) {
	const (
		fields = "`nodeName`, `nodeSelector` and `allNodes`"
		when   = " `perDeviceNodeSelection` is set to true in the ResourceSlice spec"
		oneOf  = "exactly one of `nodeName`, `nodeSelector`, or `allNodes` is required when" + when
	)
	if !perDevice {
		if d.NodeName != nil || d.NodeSelector != nil || d.AllNodes != nil {
			at.Invalid(nil, fields+" can only be set if"+when)
		}
		return
	}
	if chosen := validateNodeChoice(at, d.NodeName, d.NodeSelector, d.AllNodes); len(chosen) == 0 {
		at.Required(oneOf)
	} else if len(chosen) > 1 {
		at.Invalid("{"+strings.Join(chosen, ", ")+"}", oneOf)
	}
}

func (v validator) validateAttribute(at check.At, a resourcev1.DeviceAttribute) {
	const oneOf = "exactly one value must be specified"
	if a.StringValue != nil {
		at.Child("string").MaxBytes(*a.StringValue, resourcev1.DeviceAttributeMaxValueLength)
	}
	if a.VersionValue != nil {
		if _, err := semver.Parse(*a.VersionValue); err != nil {
			at.Child("version").Invalid(*a.VersionValue, "must be a string compatible with semver.org spec 2.0.0")
		}
		at.Child("version").MaxBytes(*a.VersionValue, resourcev1.DeviceAttributeMaxValueLength)
	}
	values := 0
	for _, isSet := range [...]bool{
		a.IntValue != nil, a.BoolValue != nil, a.StringValue != nil, a.VersionValue != nil,
		len(a.IntValues) > 0, len(a.BoolValues) > 0, len(a.StringValues) > 0, len(a.VersionValues) > 0,
	} {
		if isSet {
			values++
		}
	}
	if values == 0 && !v.rel.AtLeast(35) {
		at.Required(oneOf)
	} else if values != 1 {
		at.Invalid(a, oneOf)
	}
}

func (v validator) validateRequestPolicy(at check.At, policy *resourcev1.CapacityRequestPolicy, capacity resource.Quantity) {
	switch hasValues, hasRange := len(policy.ValidValues) > 0, policy.ValidRange != nil; {
	case hasValues && hasRange:
		at.Forbidden(`exactly one policy can be specified, cannot specify "validValues" and "validRange" at the same time`)
	case hasValues && policy.Default == nil:
		at.Child("default").Required("required when validValues is defined")
	case hasRange && policy.Default == nil:
		at.Child("default").Required("required when validRange is defined")
	case hasValues:
		v.validateValidValues(at.Child("validValues"), policy, capacity)
	case hasRange:
		validateValidRange(at.Child("validRange"), policy.ValidRange, *policy.Default, capacity)
	}
}

func (v validator) validateValidValues(at check.At, policy *resourcev1.CapacityRequestPolicy, capacity resource.Quantity) {
	values := policy.ValidValues
	eachUnique(v, at, values, maxValidValues, "", func(q resource.Quantity) string { return q.AsDec().String() },
		func(at check.At, value resource.Quantity) {
			if value.Cmp(capacity) > 0 {
				at.Invalid(value.String(), "option is larger than capacity value: "+capacity.String())
			}
		})
	for i := 1; i < len(values); i++ {
		if values[i-1].Cmp(values[i]) > 0 {
			at.Index(i).Invalid(values[i].String(), "values must be sorted in ascending order")
		}
	}
	if !slices.ContainsFunc(values, policy.Default.Equal) {
		at.Invalid(policy.Default.String(), "default value is not valid according to the requestPolicy")
	}
}

func validateValidRange(at check.At, r *resourcev1.CapacityRequestPolicyRange, preset, capacity resource.Quantity) {
	if r.Min == nil {
		at.Child("min").Required("required when validRange is defined")
		return
	}
	refuseAbove := func(field string, value, limit resource.Quantity, detail string) {
		if value.Cmp(limit) > 0 {
			at.Child(field).Invalid(value.String(), detail+": "+limit.String())
		}
	}
	at.Child("min").NonNegativeQuantity(*r.Min)
	refuseAbove("min", *r.Min, capacity, "min is larger than capacity value")
	if preset.Cmp(*r.Min) < 0 {
		at.Child("min").Invalid(preset.String(), "default is less than min: "+r.Min.String())
	}
	if r.Max != nil {
		refuseAbove("max", *r.Min, *r.Max, "min is larger than max")
		refuseAbove("max", *r.Max, capacity, "max is larger than capacity value")
		refuseAbove("max", preset, *r.Max, "default is more than max")
	}
	if r.Step == nil {
		return
	}
	if at.Child("step").PositiveQuantity(*r.Step); r.Step.Sign() <= 0 {
		return
	}
	firstStep := r.Min.DeepCopy()
	firstStep.Add(*r.Step)
	refuseAbove("step", firstStep, capacity, "one step "+firstStep.String()+" is larger than capacity value")
	for _, value := range []*resource.Quantity{&preset, r.Max} {
		if value != nil && !isOnStep(*value, *r.Min, *r.Step) {
			at.Child("step").Invalid(value.String(), fmt.Sprintf("value is not a multiple of a given step (%s) from (%s)", r.Step, r.Min))
		}
	}
}

// isOnStep reports whether value is a whole number of steps from start.
func isOnStep(value, start, step resource.Quantity) bool {
	exact := func(q resource.Quantity) *big.Rat {
		number, _ := new(big.Rat).SetString(q.AsDec().String())
		return number
	}
	distance := new(big.Rat).Sub(exact(value), exact(start))
	return distance.Quo(distance, exact(step)).IsInt()
}
