package devices

import (
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/controller/shared/devicetaints"
)

// inUse keeps a running record of the allocated devices, so that an attempt need not look at every claim.
type inUse struct {
	// mu is held for reading while an allocator reads state.
	mu    sync.RWMutex
	state structured.AllocatedState
	// holders counts the claims that have each whole device. Another scheduler may have given one to several.
	holders map[structured.DeviceID]int
	// version counts the changes.
	version uint64
}

func (u *inUse) changedSince(version uint64) bool {
	u.mu.RLock()
	defer u.mu.RUnlock()
	return u.version != version
}

// update records a change to a claim, and reports whether it may have freed a device.
func (u *inUse) update(old, c claim) (freed bool) {
	before, after := devicetaints.Results(old), devicetaints.Results(c)
	if equality.Semantic.DeepEqual(before, after) {
		return false
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.version++
	if u.holders == nil {
		u.holders = map[structured.DeviceID]int{}
		u.state = structured.AllocatedState{
			AllocatedDevices: sets.Set[structured.DeviceID]{}, AllocatedSharedDeviceIDs: sets.Set[structured.SharedDeviceID]{},
			AggregatedCapacity: structured.NewConsumedCapacityCollection(),
		}
	}
	for _, result := range before {
		u.count(result, -1)
	}
	for _, result := range after {
		u.count(result, +1)
	}
	return len(before) > 0
}

func (u *inUse) count(result resourcev1.DeviceRequestAllocationResult, change int) {
	if ptr.Deref(result.AdminAccess, false) {
		return
	}
	id := structured.MakeDeviceID(result.Driver, result.Pool, result.Device)
	if result.ShareID == nil {
		if u.holders[id] += change; u.holders[id] > 0 {
			u.state.AllocatedDevices.Insert(id)
		} else {
			u.state.AllocatedDevices.Delete(id)
			delete(u.holders, id)
		}
		return
	}
	share, consumed := structured.MakeSharedDeviceID(id, result.ShareID), structured.NewDeviceConsumedCapacity(id, result.ConsumedCapacity)
	if change > 0 {
		u.state.AllocatedSharedDeviceIDs.Insert(share)
		u.state.AggregatedCapacity.Insert(consumed)
	} else {
		u.state.AllocatedSharedDeviceIDs.Delete(share)
		u.state.AggregatedCapacity.Remove(consumed)
	}
}
