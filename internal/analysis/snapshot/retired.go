package snapshot

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
)

// removal is a Kubernetes release that stopped serving some versions of built-in kinds.
type removal struct {
	minor uint
	year  int
	month time.Month
	// kinds holds the kinds of each apiVersion.
	kinds map[string][]string
}

// removals returns the releases that removed an API version, oldest first.
func removals() []removal {
	flowControl := []string{"FlowSchema", "PriorityLevelConfiguration"}
	return []removal{
		{16, 2019, time.September, map[string][]string{
			"apps/v1beta1":       {"ControllerRevision", "Deployment", "StatefulSet"},
			"apps/v1beta2":       {"ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"},
			"extensions/v1beta1": {"DaemonSet", "Deployment", "NetworkPolicy", "PodSecurityPolicy", "ReplicaSet"},
		}},
		{21, 2021, time.April, map[string][]string{"batch/v2alpha1": {"CronJob"}}},
		{22, 2021, time.August, map[string][]string{
			"admissionregistration.k8s.io/v1beta1": {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"},
			"apiextensions.k8s.io/v1beta1":         {"CustomResourceDefinition"},
			"apiregistration.k8s.io/v1beta1":       {"APIService"},
			"certificates.k8s.io/v1beta1":          {"CertificateSigningRequest"},
			"coordination.k8s.io/v1beta1":          {"Lease"},
			"extensions/v1beta1":                   {"Ingress"},
			"networking.k8s.io/v1beta1":            {"Ingress", "IngressClass"},
			"rbac.authorization.k8s.io/v1beta1":    {"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"},
			"scheduling.k8s.io/v1beta1":            {"PriorityClass"},
			"storage.k8s.io/v1beta1":               {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"},
		}},
		{25, 2022, time.August, map[string][]string{
			"autoscaling/v2beta1":      {"HorizontalPodAutoscaler"},
			"batch/v1beta1":            {"CronJob"},
			"discovery.k8s.io/v1beta1": {"EndpointSlice"},
			"events.k8s.io/v1beta1":    {"Event"},
			"node.k8s.io/v1beta1":      {"RuntimeClass"},
			"policy/v1beta1":           {"PodDisruptionBudget", "PodSecurityPolicy"},
		}},
		{26, 2022, time.December, map[string][]string{
			"autoscaling/v2beta2":                  {"HorizontalPodAutoscaler"},
			"flowcontrol.apiserver.k8s.io/v1beta1": flowControl,
		}},
		{27, 2023, time.April, map[string][]string{"storage.k8s.io/v1beta1": {"CSIStorageCapacity"}}},
		{29, 2023, time.December, map[string][]string{"flowcontrol.apiserver.k8s.io/v1beta2": flowControl}},
		{32, 2024, time.December, map[string][]string{"flowcontrol.apiserver.k8s.io/v1beta3": flowControl}},
	}
}

func (r removal) versions() []schema.GroupVersionKind {
	var all []schema.GroupVersionKind
	for apiVersion, kinds := range r.kinds {
		for _, kind := range kinds {
			all = append(all, schema.FromAPIVersionAndKind(apiVersion, kind))
		}
	}
	return all
}

// upgradeYears is how long after a release a cluster of unknown version may still run an earlier one.
const upgradeYears = 3

// serveRetiredVersions adds the removed API versions that a dump's cluster still served. A dump has no discovery data, so
// the cluster's release is inferred from its objects' API versions, or else its kubelets' versions, or else its date.
func (s *Snapshot) serveRetiredVersions() {
	kubelet, taken := s.NewestKubelet(), s.Time()
	all := removals()
	first := slices.IndexFunc(all, func(r removal) bool {
		switch {
		case slices.ContainsFunc(r.versions(), func(gvk schema.GroupVersionKind) bool { return s.kinds.spelled[gvk] }):
			return true
		case kubelet > 0:
			return kubelet < r.minor
		}
		return !taken.IsZero() && taken.Before(time.Date(r.year+upgradeYears, r.month, 1, 0, 0, 0, 0, time.UTC))
	})
	if first < 0 {
		return
	}
	for _, r := range all[first:] {
		for _, gvk := range r.versions() {
			s.kinds.spelled[gvk] = true
		}
	}
}

// NewestKubelet returns the highest minor version among the Nodes, or 0. The control plane is no older.
func (s *Snapshot) NewestKubelet() uint {
	var newest uint
	for _, obj := range s.OfKind(For[*corev1.Node]()) {
		var node struct {
			Status struct {
				NodeInfo struct{ KubeletVersion string }
			}
		}
		obj.Decode(&node)
		if release, err := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion); err == nil && release.Major() == 1 {
			newest = max(newest, release.Minor())
		}
	}
	return newest
}
