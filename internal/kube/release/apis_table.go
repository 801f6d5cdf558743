package release

// apis has the resources of 1.34 to 1.37, with each one's highest version first. A generally available version is on by
// default, and every other is off.
var apis = []api{
	{version: "v1", resources: "bindings componentstatuses configmaps endpoints events limitranges namespaces nodes " +
		"persistentvolumeclaims persistentvolumes pods podtemplates replicationcontrollers resourcequotas secrets serviceaccounts services"},

	{version: "admissionregistration.k8s.io/v1", resources: "mutatingwebhookconfigurations validatingadmissionpolicies " +
		"validatingadmissionpolicybindings validatingwebhookconfigurations"},
	{version: "admissionregistration.k8s.io/v1", resources: mutatingPolicies, first: 36},
	{version: "admissionregistration.k8s.io/v1beta1", resources: mutatingPolicies, first: 34},
	{version: "admissionregistration.k8s.io/v1alpha1", resources: mutatingPolicies, unsupported: true},
	{version: "apiextensions.k8s.io/v1", resources: "customresourcedefinitions", storedAs: "v1beta1"},
	{version: "apiregistration.k8s.io/v1", resources: "apiservices"},
	{version: "apps/v1", resources: "controllerrevisions daemonsets deployments replicasets statefulsets"},
	{version: "authentication.k8s.io/v1", resources: "selfsubjectreviews tokenreviews"},
	{version: "authorization.k8s.io/v1", resources: "localsubjectaccessreviews selfsubjectaccessreviews selfsubjectrulesreviews " +
		"subjectaccessreviews"},
	{version: "autoscaling/v2", resources: "horizontalpodautoscalers"},
	{version: "autoscaling/v1", resources: "horizontalpodautoscalers"},
	{version: "batch/v1", resources: "cronjobs jobs"},

	{version: "certificates.k8s.io/v1", resources: "certificatesigningrequests"},
	{version: "certificates.k8s.io/v1", resources: "clustertrustbundles", first: 37, gate: "ClusterTrustBundle"},
	{version: "certificates.k8s.io/v1", resources: "podcertificaterequests", first: 37, gate: "PodCertificateRequest"},
	{version: "certificates.k8s.io/v1beta1", resources: "clustertrustbundles", gate: "ClusterTrustBundle"},
	// It has fields that v1, in which Kinship stores it, does not.
	{version: "certificates.k8s.io/v1beta1", resources: "podcertificaterequests", first: 35, gate: "PodCertificateRequest", unsupported: true},
	{version: "certificates.k8s.io/v1alpha1", resources: "clustertrustbundles", last: 36, gate: "ClusterTrustBundle", unsupported: true},
	{version: "certificates.k8s.io/v1alpha1", resources: "podcertificaterequests", last: 34, gate: "PodCertificateRequest", unsupported: true},

	{version: "coordination.k8s.io/v1", resources: "leases"},
	{version: "coordination.k8s.io/v1beta1", resources: "leasecandidates", unsupported: true},
	{version: "coordination.k8s.io/v1alpha2", resources: "leasecandidates", unsupported: true},
	{version: "discovery.k8s.io/v1", resources: "endpointslices"},
	{version: "events.k8s.io/v1", resources: "events"},
	{version: "flowcontrol.apiserver.k8s.io/v1", resources: "flowschemas prioritylevelconfigurations"},
	{version: "internal.apiserver.k8s.io/v1alpha1", resources: "storageversions", unsupported: true},
	{version: "lifecycle.k8s.io/v1alpha1", resources: "evictionrequests evictions", first: 37, unsupported: true},
	{version: "networking.k8s.io/v1", resources: "ingressclasses ingresses ipaddresses networkpolicies servicecidrs"},
	{version: "networking.k8s.io/v1beta1", resources: "ipaddresses servicecidrs", last: 36},
	{version: "node.k8s.io/v1", resources: "runtimeclasses"},
	{version: "policy/v1", resources: "poddisruptionbudgets"},
	{version: "rbac.authorization.k8s.io/v1", resources: "clusterrolebindings clusterroles rolebindings roles"},

	{version: "resource.k8s.io/v1", resources: deviceAllocation, first: 34},
	{version: "resource.k8s.io/v1", resources: "devicetaintrules", first: 37, gate: "DRADeviceTaintRules"},
	{version: "resource.k8s.io/v1beta2", resources: deviceAllocation},
	{version: "resource.k8s.io/v1beta2", resources: "devicetaintrules", first: 36, gate: "DRADeviceTaintRules"},
	{version: "resource.k8s.io/v1beta1", resources: deviceAllocation},
	{version: "resource.k8s.io/v1alpha3", resources: "devicetaintrules", unsupported: true},
	{version: "resource.k8s.io/v1alpha3", resources: "resourcepoolstatusrequests", first: 36, unsupported: true},

	{version: "scheduling.k8s.io/v1", resources: "priorityclasses"},
	{version: "scheduling.k8s.io/v1beta1", resources: "podgroups workloads", first: 37, unsupported: true},
	{version: "scheduling.k8s.io/v1alpha3", resources: "compositepodgroups podgroups workloads", first: 37, unsupported: true},
	{version: "scheduling.k8s.io/v1alpha2", resources: "podgroups workloads", first: 36, last: 36, unsupported: true},
	{version: "scheduling.k8s.io/v1alpha1", resources: "workloads", first: 35, last: 35, unsupported: true},

	{version: "storage.k8s.io/v1", resources: "csidrivers csinodes csistoragecapacities storageclasses volumeattachments"},
	{version: "storage.k8s.io/v1", resources: "volumeattributesclasses", first: 34},
	{version: "storage.k8s.io/v1beta1", resources: "volumeattributesclasses", last: 36},
	{version: "storage.k8s.io/v1alpha1", resources: "volumeattributesclasses", last: 34, unsupported: true},

	{version: "storagemigration.k8s.io/v1", resources: migrations, first: 37, gate: "StorageVersionMigrator"},
	{version: "storagemigration.k8s.io/v1beta1", resources: migrations, first: 35, gate: "StorageVersionMigrator"},
	{version: "storagemigration.k8s.io/v1alpha1", resources: migrations, last: 34, gate: "StorageVersionMigrator", unsupported: true},
}

const (
	mutatingPolicies = "mutatingadmissionpolicies mutatingadmissionpolicybindings"
	deviceAllocation = "deviceclasses resourceclaims resourceclaimtemplates resourceslices"
	migrations       = "storageversionmigrations"
)
