package resource

import (
	"context"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/operation"
	"k8s.io/apimachinery/pkg/api/validate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// maxAllocationConfigs leaves room for both a claim's configurations and its classes'.
const maxAllocationConfigs = 2 * resourcev1.DeviceConfigMaxSize

func (v validator) prepareStatus(c, old claim) {
	metav1.ResetObjectMetaForStatus(c, old)
	c.Spec = *c.Spec.DeepCopy() // It is old's.
	dropDisabled(v.rel, c, old, v.dropFromClaim)
	// Whoever deallocates a device need not know that its driver has reported on it.
	released := allocatedShares(old).Difference(allocatedShares(c))
	if len(released) > 0 {
		c.Status.Devices = slices.DeleteFunc(c.Status.Devices, func(d resourcev1.AllocatedDeviceStatus) bool {
			return released.Has(reportedShare(d))
		})
	}
}

// shareName identifies a device, or one share of it.
func shareName[ID ~string](driver, pool, device string, share *ID) string {
	name := driver + "/" + pool + "/" + device
	if share != nil {
		name += "/" + string(*share)
	}
	return name
}

func reportedShare(d resourcev1.AllocatedDeviceStatus) string {
	return shareName(d.Driver, d.Pool, d.Device, d.ShareID)
}

func allocatedShares(c claim) sets.Set[string] {
	shares := sets.Set[string]{}
	if c.Status.Allocation != nil {
		for _, result := range c.Status.Allocation.Devices.Results {
			shares.Insert(shareName(result.Driver, result.Pool, result.Device, result.ShareID))
		}
	}
	return shares
}

func (v validator) validateStatus(at check.At, c, old claim) {
	at, status := at.Child("status"), &c.Status
	v.validateReservations(at.Child("reservedFor"), c, old)
	allocated := allocatedShares(c)
	eachUnique(v, at.Child("devices"), status.Devices, unlimited, "deviceID", reportedShare,
		func(at check.At, d resourcev1.AllocatedDeviceStatus) {
			validateShare(at, d.Driver, d.Pool, d.Device, d.ShareID)
			if !allocated.Has(reportedShare(d)) {
				at.Invalid(reportedShare(d), "must be an allocated device in the claim")
			}
			v.validateDeviceStatus(at, d)
		})
	switch {
	case status.Allocation == nil:
	case old.Status.Allocation != nil:
		check.Immutable(at.Child("allocation"), status.Allocation, old.Status.Allocation)
	default:
		v.validateAllocation(at.Child("allocation"), status.Allocation, requestNamesOf(&c.Spec))
	}
}

func (v validator) validateReservations(at check.At, c, old claim) {
	type consumer = resourcev1.ResourceClaimConsumerReference
	consumers := c.Status.ReservedFor
	uidOf := func(r consumer) string { return string(r.UID) }
	eachUnique(v, at, consumers, resourcev1.ResourceClaimReservedForMaxSize, "uid", uidOf, func(at check.At, r consumer) {
		at.Child("resource").Present(r.Resource)
		at.Child("name").Present(r.Name)
		at.Child("uid").Present(string(r.UID))
	})
	switch {
	case len(consumers) == 0:
	case c.Status.Allocation == nil:
		at.Forbidden("may not be specified when `allocated` is not set")
	case c.DeletionTimestamp != nil && !sets.New(old.Status.ReservedFor...).HasAll(consumers...):
		at.Forbidden("new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set")
	}
}

func validateShare[ID ~string](at check.At, driver, pool, device string, share *ID) {
	validateDriverName(at.Child("driver"), driver)
	validatePoolName(at.Child("pool"), pool)
	at.Child("device").DNSLabel(device)
	at.Add(validate.UUID(context.Background(), operation.Operation{}, at.Child("shareID").Path(), share, nil)...)
}

func (v validator) validateAllocation(at check.At, allocation *resourcev1.AllocationResult, names requestNames) {
	eachItem(v, at.Child("devices", "results"), allocation.Devices.Results, resourcev1.AllocationResultsMaxSize,
		func(at check.At, result resourcev1.DeviceRequestAllocationResult) {
			names.validateReference(at.Child("request"), result.Request)
			validateShare(at, result.Driver, result.Pool, result.Device, result.ShareID)
			v.validateBindingConditions(at, result.BindingConditions, result.BindingFailureConditions)
			if v.rel.AtLeast(35) {
				v.validateTolerations(at.Child("tolerations"), result.Tolerations)
			}
		})
	eachItem(v, at.Child("devices", "config"), allocation.Devices.Config, maxAllocationConfigs,
		func(at check.At, config resourcev1.DeviceAllocationConfiguration) {
			check.RequiredOneOf(at.Child("source"), config.Source, resourcev1.AllocationConfigSourceClaim, resourcev1.AllocationConfigSourceClass)
			eachName(v, at.Child("requests"), config.Requests, resourcev1.DeviceRequestsMaxSize, names.validateReference)
			v.validateConfiguration(at, config.DeviceConfiguration)
		})
	if allocation.NodeSelector != nil {
		at.Child("nodeSelector").NodeSelector(allocation.NodeSelector)
	}
}

func (v validator) validateDeviceStatus(at check.At, d resourcev1.AllocatedDeviceStatus) {
	v.validateConditions(at.Child("conditions"), d.Conditions, resourcev1.AllocatedDeviceStatusMaxConditions)
	if d.Data != nil && len(d.Data.Raw) > 0 {
		v.validateJSONObject(at.Child("data"), *d.Data, resourcev1.AllocatedDeviceStatusDataMaxLength)
	}
	if network := d.NetworkData; network != nil {
		at := at.Child("networkData")
		at.Child("interfaceName").MaxBytes(network.InterfaceName, resourcev1.NetworkDeviceDataInterfaceNameMaxLength)
		at.Child("hardwareAddress").MaxBytes(network.HardwareAddress, resourcev1.NetworkDeviceDataHardwareAddressMaxLength)
		eachName(v, at.Child("ips"), network.IPs, resourcev1.NetworkDeviceDataMaxIPs, func(at check.At, address string) {
			at.Add(validation.IsValidInterfaceAddress(at.Path(), address)...)
		})
	}
}
