package release

const never = newest + 1

// onByDefaultSince has the first minor version in which each feature gate is on by default.
var onByDefaultSince = map[string]int{
	"ContainerRestartRules":                   35,
	"DeploymentReplicaSetTerminatingReplicas": 35,
	"DRAAdminAccess":                          34,
	"DRAConsumableCapacity":                   36,
	"DRADeviceBindingConditions":              36,
	"DRADeviceTaints":                         36,
	"DRAExtendedResource":                     36,
	"DRAPartitionableDevices":                 36,
	"DRAPrioritizedList":                      34,
	"DRAResourceClaimDeviceStatus":            34,
	"EnvFiles":                                35,
	"HostnameOverride":                        35,
	"HPAConfigurableTolerance":                35,
	"HPAScaleToZero":                          37,
	"ImageVolume":                             35,
	"MaxUnavailableStatefulSet":               37,
	"MutableCSINodeAllocatableCount":          35,
	"RelaxedServiceNameValidation":            36,
	"StrictIPCIDRValidation":                  36,
}
