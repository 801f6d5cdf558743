package release

// A Field is one field of a Go type of the API.
type Field struct {
	// Package is the last two elements of the import path, such as "core/v1".
	Package, Type string
	// Name is the field's name in JSON.
	Name string
}

// MissingFields returns the fields that the libraries' types have and the release does not. To its API server they are
// unknown fields. A field whose feature gate is off is not among them: the server knows it, and its kind's rules drop it.
func (r Release) MissingFields() []Field { return r.before(fields) }

// A change is something that happened to a field, and the first minor version that has it.
type change struct {
	Field
	first int
}

// before returns the fields of the changes that came after the release.
func (r Release) before(changes []change) []Field {
	var later []Field
	for _, c := range changes {
		if !r.AtLeast(c.first) {
			later = append(later, c.Field)
		}
	}
	return later
}

// fields has each field that was added to an existing type after the oldest release.
var fields = []change{
	{Field{"apiextensions/v1", "CustomResourceDefinitionCondition", "observedGeneration"}, 35},
	{Field{"apiextensions/v1", "CustomResourceDefinitionStatus", "observedGeneration"}, 35},
	{Field{"authentication/v1", "TokenRequestSpec", "attestations"}, 37},
	{Field{"autoscaling/v1", "HorizontalPodAutoscalerCondition", "observedGeneration"}, 37},
	{Field{"autoscaling/v2", "HorizontalPodAutoscalerCondition", "observedGeneration"}, 37},
	{Field{"batch/v1", "JobSpec", "scheduling"}, 37},
	{Field{"core/v1", "ClusterTrustBundleProjection", "user"}, 37},
	{Field{"core/v1", "ConfigMapVolumeSource", "defaultUser"}, 37},
	{Field{"core/v1", "DownwardAPIVolumeFile", "user"}, 37},
	{Field{"core/v1", "DownwardAPIVolumeSource", "defaultUser"}, 37},
	{Field{"core/v1", "EmptyDirVolumeSource", "mode"}, 37},
	{Field{"core/v1", "GRPCAction", "mode"}, 37},
	{Field{"core/v1", "HTTPGetAction", "protocol"}, 37},
	{Field{"core/v1", "KeyToPath", "user"}, 37},
	{Field{"core/v1", "NodeSpec", "podPreemptionPolicy"}, 37},
	{Field{"core/v1", "NodeStatus", "declaredFeatures"}, 35},
	{Field{"core/v1", "NodeSystemInfo", "runningInUserNamespace"}, 37},
	{Field{"core/v1", "PersistentVolumeClaimStatus", "healthStatus"}, 37},
	{Field{"core/v1", "PodCertificateProjection", "userAnnotations"}, 35},
	{Field{"core/v1", "PodCertificateProjection", "user"}, 37},
	{Field{"core/v1", "PodSpec", "schedulingGroup"}, 36},
	{Field{"core/v1", "PodSpec", "evictionResponders"}, 37},
	{Field{"core/v1", "PodStatus", "allocatedResources"}, 35},
	{Field{"core/v1", "PodStatus", "resources"}, 35},
	{Field{"core/v1", "PodStatus", "nodeAllocatableResourceClaimStatuses"}, 36},
	{Field{"core/v1", "PodStatus", "volumeHealth"}, 37},
	{Field{"core/v1", "ProjectedVolumeSource", "defaultUser"}, 37},
	{Field{"core/v1", "ResourceHealth", "message"}, 36},
	{Field{"core/v1", "SecretVolumeSource", "defaultUser"}, 37},
	{Field{"core/v1", "ServiceAccountTokenProjection", "user"}, 37},
	{Field{"core/v1", "VolumeMount", "bindMountOptions"}, 37},
	{Field{"core/v1", "VolumeMountStatus", "volumeStatus"}, 36},
	{Field{"meta/v1", "ListMeta", "shardInfo"}, 36},
	{Field{"resource/v1", "Device", "nodeAllocatableResources"}, 37},
	{Field{"resource/v1", "DeviceAttribute", "ints"}, 36},
	{Field{"resource/v1", "DeviceAttribute", "bools"}, 36},
	{Field{"resource/v1", "DeviceAttribute", "strings"}, 36},
	{Field{"resource/v1", "DeviceAttribute", "versions"}, 36},
	{Field{"resource/v1", "DeviceCounterConsumption", "compatibilityGroups"}, 37},
	{Field{"resource/v1", "DeviceRequestAllocationResult", "skipNodeOperations"}, 37},
	{Field{"resource/v1", "DeviceSubRequest", "derivedAttributes"}, 37},
	{Field{"resource/v1", "ExactDeviceRequest", "derivedAttributes"}, 37},
	{Field{"resource/v1", "ResourceSliceSpec", "partitionTypeAttribute"}, 37},
	{Field{"resource/v1", "ResourceSliceSpec", "skipNodeOperations"}, 37},
	{Field{"resource/v1beta1", "BasicDevice", "nodeAllocatableResources"}, 37},
	{Field{"resource/v1beta1", "DeviceAttribute", "ints"}, 36},
	{Field{"resource/v1beta1", "DeviceAttribute", "bools"}, 36},
	{Field{"resource/v1beta1", "DeviceAttribute", "strings"}, 36},
	{Field{"resource/v1beta1", "DeviceAttribute", "versions"}, 36},
	{Field{"resource/v1beta1", "DeviceCounterConsumption", "compatibilityGroups"}, 37},
	{Field{"resource/v1beta1", "DeviceRequest", "derivedAttributes"}, 37},
	{Field{"resource/v1beta1", "DeviceRequestAllocationResult", "skipNodeOperations"}, 37},
	{Field{"resource/v1beta1", "DeviceSubRequest", "derivedAttributes"}, 37},
	{Field{"resource/v1beta1", "ResourceSliceSpec", "partitionTypeAttribute"}, 37},
	{Field{"resource/v1beta1", "ResourceSliceSpec", "skipNodeOperations"}, 37},
	{Field{"resource/v1beta2", "Device", "nodeAllocatableResources"}, 37},
	{Field{"resource/v1beta2", "DeviceAttribute", "ints"}, 36},
	{Field{"resource/v1beta2", "DeviceAttribute", "bools"}, 36},
	{Field{"resource/v1beta2", "DeviceAttribute", "strings"}, 36},
	{Field{"resource/v1beta2", "DeviceAttribute", "versions"}, 36},
	{Field{"resource/v1beta2", "DeviceCounterConsumption", "compatibilityGroups"}, 37},
	{Field{"resource/v1beta2", "DeviceRequestAllocationResult", "skipNodeOperations"}, 37},
	{Field{"resource/v1beta2", "DeviceSubRequest", "derivedAttributes"}, 37},
	{Field{"resource/v1beta2", "ExactDeviceRequest", "derivedAttributes"}, 37},
	{Field{"resource/v1beta2", "ResourceSliceSpec", "partitionTypeAttribute"}, 37},
	{Field{"resource/v1beta2", "ResourceSliceSpec", "skipNodeOperations"}, 37},
	{Field{"storage/v1", "CSIDriverSpec", "serviceAccountTokenInSecrets"}, 35},
	{Field{"storage/v1", "CSIDriverSpec", "preventPodSchedulingIfMissing"}, 36},
	{Field{"storage/v1", "CSINode", "status"}, 37},
}
