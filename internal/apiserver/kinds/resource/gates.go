package resource

import (
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"kinship.dev/kinship/internal/kube/release"
)

// The feature gates of optional fields.
const (
	adminAccess          = "DRAAdminAccess"
	bindingConditions    = "DRADeviceBindingConditions"
	consumableCapacity   = "DRAConsumableCapacity"
	deviceStatus         = "DRAResourceClaimDeviceStatus"
	deviceTaints         = "DRADeviceTaints"
	extendedResource     = "DRAExtendedResource"
	partitionableDevices = "DRAPartitionableDevices"
	prioritizedList      = "DRAPrioritizedList"
	// alpha stands for the gates that are off in every release.
	alpha = "alpha"
)

type copier[T any] interface {
	comparable
	DeepCopy() T
}

// dropDisabled calls drop for each gate that is off, unless old already uses that gate's fields. On create, old is nil.
func dropDisabled[T copier[T]](rel release.Release, obj, old T, drop func(obj T, gate string)) {
	for _, gate := range [...]string{
		adminAccess, bindingConditions, consumableCapacity, deviceStatus, deviceTaints, extendedResource, partitionableDevices,
		prioritizedList, alpha,
	} {
		if gate != alpha && rel.Enabled(gate) {
			continue
		}
		if old != *new(T) {
			without := old.DeepCopy()
			if drop(without, gate); !equality.Semantic.DeepEqual(without, old) {
				continue
			}
		}
		drop(obj, gate)
	}
}

func dropFromClass(c class, gate string) {
	if gate == extendedResource {
		c.Spec.ExtendedResourceName = nil
	}
}

func (v validator) dropFromTemplate(t template, gate string) { v.dropFromClaimSpec(&t.Spec.Spec, gate) }

func (v validator) dropFromClaim(c claim, gate string) {
	v.dropFromClaimSpec(&c.Spec, gate)
	v.dropFromClaimStatus(&c.Status, gate)
}

// keepsUngated reports whether a claim keeps its tolerations and distinctAttribute while their gates are off, as it does in 1.34.
func (v validator) keepsUngated() bool { return !v.rel.AtLeast(35) }

func (v validator) dropFromClaimSpec(spec *resourcev1.ResourceClaimSpec, gate string) {
	if gate == deviceTaints && v.keepsUngated() {
		return
	}
	for i := range spec.Devices.Requests {
		request := &spec.Devices.Requests[i]
		if gate == prioritizedList {
			request.FirstAvailable = nil
		}
		if exact := request.Exactly; exact != nil {
			switch gate {
			case adminAccess:
				exact.AdminAccess = nil
			case deviceTaints:
				exact.Tolerations = nil
			case consumableCapacity:
				exact.Capacity = nil
			case alpha:
				exact.DerivedAttributes = nil
			}
		}
		for j := range request.FirstAvailable {
			switch sub := &request.FirstAvailable[j]; gate {
			case deviceTaints:
				sub.Tolerations = nil
			case consumableCapacity:
				sub.Capacity = nil
			case alpha:
				sub.DerivedAttributes = nil
			}
		}
	}
	if gate == consumableCapacity && !v.keepsUngated() {
		for i := range spec.Devices.Constraints {
			spec.Devices.Constraints[i].DistinctAttribute = nil
		}
	}
}

func (v validator) dropFromClaimStatus(status *resourcev1.ResourceClaimStatus, gate string) {
	switch gate {
	case deviceStatus:
		status.Devices = nil
	case consumableCapacity:
		for i := range status.Devices {
			status.Devices[i].ShareID = nil
		}
	}
	if status.Allocation == nil || gate == deviceTaints && v.keepsUngated() {
		return
	}
	if gate == bindingConditions {
		status.Allocation.AllocationTimestamp = nil
	}
	for i := range status.Allocation.Devices.Results {
		switch result := &status.Allocation.Devices.Results[i]; gate {
		case adminAccess:
			result.AdminAccess = nil
		case deviceTaints:
			result.Tolerations = nil
		case bindingConditions:
			result.BindingConditions, result.BindingFailureConditions = nil, nil
		case consumableCapacity:
			result.ShareID, result.ConsumedCapacity = nil, nil
		case alpha:
			result.SkipNodeOperations = nil
		}
	}
}

func dropFromSlice(s slice, gate string) {
	switch gate {
	case partitionableDevices:
		s.Spec.PerDeviceNodeSelection, s.Spec.SharedCounters = nil, nil
	case alpha:
		s.Spec.PartitionTypeAttribute, s.Spec.SkipNodeOperations = nil, nil
	}
	for i := range s.Spec.Devices {
		dropFromDevice(&s.Spec.Devices[i], gate)
	}
}

func dropFromDevice(d *resourcev1.Device, gate string) {
	switch gate {
	case deviceTaints:
		d.Taints = nil
	case partitionableDevices:
		d.ConsumesCounters, d.NodeName, d.NodeSelector, d.AllNodes = nil, nil, nil, nil
	case bindingConditions:
		d.BindsToNode, d.BindingConditions, d.BindingFailureConditions = nil, nil, nil
	case consumableCapacity:
		d.AllowMultipleAllocations = nil
		for name, capacity := range d.Capacity {
			d.Capacity[name] = resourcev1.DeviceCapacity{Value: capacity.Value}
		}
	case alpha:
		d.NodeAllocatableResources = nil
		for i := range d.ConsumesCounters {
			d.ConsumesCounters[i].CompatibilityGroups = nil
		}
		for name, attribute := range d.Attributes {
			attribute.IntValues, attribute.BoolValues, attribute.StringValues, attribute.VersionValues = nil, nil, nil, nil
			d.Attributes[name] = attribute
		}
	}
}
