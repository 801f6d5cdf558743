package release

// FlippedRequirements returns the fields that the release's OpenAPI calls required and the libraries' does not, or the reverse.
func (r Release) FlippedRequirements() []Field { return r.before(requirements) }

// MissingValues returns the values that the libraries' enums have and the release's do not.
func (r Release) MissingValues() map[Field][]string {
	missing := map[Field][]string{}
	for _, added := range values {
		if !r.AtLeast(added.first) {
			missing[added.Field] = added.values
		}
	}
	return missing
}

var values = []struct {
	change
	values []string
}{
	{change{Field{"apps/v1", "StatefulSetUpdateStrategy", "type"}, 37}, []string{"Recreate"}},
	{change{Field{"core/v1", "Toleration", "operator"}, 35}, []string{"Gt", "Lt"}},
	{change{Field{"resource/v1", "DeviceTaint", "effect"}, 35}, []string{"None"}},
	{change{Field{"resource/v1", "DeviceToleration", "effect"}, 35}, []string{"None"}},
}

// requirements has each field that became required, or optional, after the oldest release.
var requirements = []change{
	{Field{"admissionregistration/v1", "ValidatingAdmissionPolicyBinding", "spec"}, 36},
	{Field{"admissionregistration/v1", "ValidatingAdmissionPolicyBindingSpec", "policyName"}, 36},
	{Field{"admissionregistration/v1", "ValidatingAdmissionPolicyBindingSpec", "validationActions"}, 36},
	{Field{"apps/v1", "ControllerRevision", "data"}, 37},
	{Field{"apps/v1", "ControllerRevision", "revision"}, 37},
	{Field{"apps/v1", "DaemonSet", "spec"}, 37},
	{Field{"apps/v1", "DaemonSetCondition", "status"}, 37},
	{Field{"apps/v1", "DaemonSetCondition", "type"}, 37},
	{Field{"apps/v1", "Deployment", "spec"}, 37},
	{Field{"apps/v1", "DeploymentCondition", "status"}, 37},
	{Field{"apps/v1", "DeploymentCondition", "type"}, 37},
	{Field{"apps/v1", "ReplicaSet", "spec"}, 37},
	{Field{"apps/v1", "ReplicaSetCondition", "status"}, 37},
	{Field{"apps/v1", "ReplicaSetCondition", "type"}, 37},
	{Field{"apps/v1", "StatefulSet", "spec"}, 37},
	{Field{"apps/v1", "StatefulSetCondition", "status"}, 37},
	{Field{"apps/v1", "StatefulSetCondition", "type"}, 37},
	{Field{"authentication/v1", "TokenRequest", "spec"}, 36},
	{Field{"authentication/v1", "TokenRequestSpec", "audiences"}, 36},
	{Field{"authentication/v1", "TokenRequestStatus", "expirationTimestamp"}, 36},
	{Field{"authentication/v1", "TokenRequestStatus", "token"}, 36},
	{Field{"authentication/v1", "TokenReviewSpec", "token"}, 36},
	{Field{"autoscaling/v1", "HorizontalPodAutoscaler", "spec"}, 36},
	{Field{"autoscaling/v2", "HorizontalPodAutoscaler", "spec"}, 36},
	{Field{"batch/v1", "CronJob", "spec"}, 36},
	{Field{"batch/v1", "PodFailurePolicyOnPodConditionsPattern", "status"}, 35},
	{Field{"discovery/v1", "EndpointSlice", "endpoints"}, 36},
	{Field{"flowcontrol/v1", "FlowSchema", "spec"}, 37},
	{Field{"flowcontrol/v1", "FlowSchemaCondition", "type"}, 37},
	{Field{"flowcontrol/v1", "LimitedPriorityLevelConfiguration", "limitResponse"}, 37},
	{Field{"flowcontrol/v1", "PriorityLevelConfiguration", "spec"}, 37},
	{Field{"flowcontrol/v1", "PriorityLevelConfigurationCondition", "type"}, 37},
	{Field{"networking/v1", "IPAddress", "spec"}, 36},
	{Field{"networking/v1beta1", "IPAddress", "spec"}, 36},
	{Field{"policy/v1", "PodDisruptionBudgetStatus", "currentHealthy"}, 36},
	{Field{"policy/v1", "PodDisruptionBudgetStatus", "desiredHealthy"}, 36},
	{Field{"policy/v1", "PodDisruptionBudgetStatus", "disruptionsAllowed"}, 36},
	{Field{"policy/v1", "PodDisruptionBudgetStatus", "expectedPods"}, 36},
	{Field{"rbac/v1", "RoleRef", "apiGroup"}, 36},
	{Field{"resource/v1", "DeviceClass", "spec"}, 37},
	{Field{"resource/v1", "ResourceClaim", "spec"}, 37},
	{Field{"resource/v1", "ResourceClaimTemplate", "spec"}, 37},
	{Field{"resource/v1", "ResourceClaimTemplateSpec", "spec"}, 37},
	{Field{"resource/v1beta1", "DeviceClass", "spec"}, 37},
	{Field{"resource/v1beta1", "ResourceClaim", "spec"}, 37},
	{Field{"resource/v1beta1", "ResourceClaimTemplate", "spec"}, 37},
	{Field{"resource/v1beta1", "ResourceClaimTemplateSpec", "spec"}, 37},
	{Field{"resource/v1beta2", "DeviceClass", "spec"}, 37},
	{Field{"resource/v1beta2", "ResourceClaim", "spec"}, 37},
	{Field{"resource/v1beta2", "ResourceClaimTemplate", "spec"}, 37},
	{Field{"resource/v1beta2", "ResourceClaimTemplateSpec", "spec"}, 37},
	{Field{"scheduling/v1", "PriorityClass", "value"}, 36},
}
