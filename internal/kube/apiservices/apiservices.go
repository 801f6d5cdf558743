// Package apiservices describes the APIServices that an API server registers for itself, and their Available condition.
package apiservices

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/v1/helper"

	"kinship.dev/kinship/internal/kube/catalog"
)

// ManagedLabel marks an APIService that the API server registered. That of a built-in group is made at each start, and that
// of a CRD is kept in step with it.
const (
	ManagedLabel   = "kube-aggregator.kubernetes.io/automanaged"
	ManagedAtStart = "onstart"
	ManagedAlways  = "true"
)

// AuthenticationConfigMap is the ConfigMap in kube-system from which a server built on k8s.io/apiserver reads whom to trust.
const AuthenticationConfigMap = "extension-apiserver-authentication"

// Name returns the name of the APIService of a group version.
func Name(gv schema.GroupVersion) string { return gv.Version + "." + gv.Group }

// GroupVersionOf returns what an APIService serves.
func GroupVersionOf(service *apiregistrationv1.APIService) schema.GroupVersion {
	return schema.GroupVersion{Group: service.Spec.Group, Version: service.Spec.Version}
}

// Local returns the APIService that the API server registers for a kind's group version.
func Local(kind *catalog.Kind) *apiregistrationv1.APIService {
	managed := ManagedAtStart
	if kind.Custom {
		managed = ManagedAlways
	}
	service := &apiregistrationv1.APIService{
		ObjectMeta: metav1.ObjectMeta{Name: Name(kind.GroupVersion()), Labels: map[string]string{ManagedLabel: managed}},
		Spec:       apiregistrationv1.APIServiceSpec{Group: kind.Group, Version: kind.Version},
	}
	service.Spec.GroupPriorityMinimum, service.Spec.VersionPriority = Priorities(kind)
	return service
}

// Builtin returns the APIServices of the built-in group versions in a catalog. apiregistration.k8s.io itself has none.
func Builtin(kinds *catalog.Catalog) []*apiregistrationv1.APIService {
	var services []*apiregistrationv1.APIService
	seen := map[schema.GroupVersion]bool{}
	for _, kind := range kinds.Served() {
		if !kind.Custom && kind.Group != apiregistrationv1.GroupName && !seen[kind.GroupVersion()] {
			seen[kind.GroupVersion()] = true
			services = append(services, Local(kind))
		}
	}
	return services
}

// Priorities returns the priority of a kind's group among the groups, and of its version in that group.
func Priorities(kind *catalog.Kind) (group, version int32) {
	switch {
	case kind.Custom:
		return 1000, 100
	case kind.Group == "":
		return 18000, 1
	case strings.Contains(kind.Version, "alpha"):
		version = 1
	case strings.Contains(kind.Version, "beta"):
		version = 9
	case kind.Version == "v2":
		version = 30
	case kind.Group == "resource.k8s.io" || kind.Group == "flowcontrol.apiserver.k8s.io":
		version = 21
	default:
		version = 15
	}
	return builtinPriority(kind.Group), version
}

func builtinPriority(group string) int32 {
	switch strings.TrimSuffix(group, ".k8s.io") {
	case "apiregistration":
		return 20001 // Above every APIService.
	case "apps":
		return 17800
	case "events":
		return 17750
	case "authentication":
		return 17700
	case "authorization":
		return 17600
	case "autoscaling":
		return 17500
	case "batch":
		return 17400
	case "certificates":
		return 17300
	case "networking":
		return 17200
	case "policy":
		return 17100
	case "rbac.authorization":
		return 17000
	case "storage":
		return 16800
	case "admissionregistration", "apiextensions":
		return 16700
	case "scheduling":
		return 16600
	case "coordination":
		return 16500
	case "node":
		return 16300
	case "discovery", "resource":
		return 16200
	case "flowcontrol.apiserver":
		return 16100
	}
	return 15800
}

// Availability is the Available condition, without its time.
type Availability struct {
	Available       bool
	Reason, Message string
}

// LocalAvailability is that of every APIService without a Service.
func LocalAvailability() Availability {
	condition := helper.NewLocalAvailableAPIServiceCondition()
	return Availability{true, condition.Reason, condition.Message}
}

// AvailabilityOf returns the condition that an APIService has, or the zero value.
func AvailabilityOf(service *apiregistrationv1.APIService) Availability {
	condition := helper.GetAPIServiceConditionByType(service, apiregistrationv1.Available)
	if condition == nil {
		return Availability{}
	}
	return Availability{condition.Status == apiregistrationv1.ConditionTrue, condition.Reason, condition.Message}
}

// SetOn gives an APIService the condition, and reports whether that changed it.
func (a Availability) SetOn(service *apiregistrationv1.APIService, now time.Time) bool {
	if AvailabilityOf(service) == a {
		return false
	}
	status := apiregistrationv1.ConditionFalse
	if a.Available {
		status = apiregistrationv1.ConditionTrue
	}
	helper.SetAPIServiceCondition(service, apiregistrationv1.APIServiceCondition{
		Type: apiregistrationv1.Available, Status: status, Reason: a.Reason, Message: a.Message, LastTransitionTime: metav1.NewTime(now),
	})
	return true
}
