package podspec

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	resourcehelper "k8s.io/component-helpers/resource"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func validatePodResourceName(at check.At, name corev1.ResourceName) {
	if at.ResourceName(name) && !resourcehelper.IsSupportedPodLevelResource(name) {
		check.Unsupported(at, name, corev1.ResourceCPU, corev1.ResourceHugePagesPrefix, corev1.ResourceMemory)
	}
}

// ValidateOverhead checks a Pod's overhead, which follows the same rules as a container's limits.
func ValidateOverhead(at check.At, overhead corev1.ResourceList) {
	(&scope{spec: &corev1.PodSpec{}}).validateResources(at, &corev1.ResourceRequirements{Limits: overhead}, check.At.ContainerResourceName)
}

func (s *scope) validateResources(at check.At, r *corev1.ResourceRequirements, validateName func(check.At, corev1.ResourceName)) {
	var hugePages, cpuOrMemory bool
	validateList := func(list check.At, quantities corev1.ResourceList) {
		for name, quantity := range quantities {
			validateName(list.Key(string(name)), name)
			validateQuantity(list.Key(string(name)), name, quantity)
			hugePages = hugePages || isHugePages(name)
			cpuOrMemory = cpuOrMemory || name == corev1.ResourceCPU || name == corev1.ResourceMemory
		}
	}
	validateList(at.Child("limits"), r.Limits)
	validateList(at.Child("requests"), r.Requests)
	for name, request := range r.Requests {
		switch limit, limited := r.Limits[name]; {
		case !limited && !check.CanOvercommit(name):
			at.Child("limits").Required("Limit must be set for non overcommitable resources")
		case !limited:
		case !check.CanOvercommit(name) && request.Cmp(limit) != 0:
			at.Child("requests").Invalid(text(request), fmt.Sprintf("must be equal to %s limit of %s", name, text(limit)))
		case request.Cmp(limit) > 0:
			at.Child("requests").Invalid(text(request), fmt.Sprintf("must be less than or equal to %s limit of %s", name, text(limit)))
		}
	}
	if hugePages && !cpuOrMemory {
		at.Forbidden("HugePages require cpu or memory")
	}
	s.validateClaimUses(at.Child("claims"), r.Claims)
}

func text(quantity resource.Quantity) string { return quantity.String() }

func validateQuantity(at check.At, name corev1.ResourceName, quantity resource.Quantity) {
	at.NonNegativeQuantity(quantity)
	if check.IsExtendedResource(name) && quantity.MilliValue()%1000 != 0 {
		at.Invalid(text(quantity), "must be an integer")
	}
	if size, ok := strings.CutPrefix(string(name), corev1.ResourceHugePagesPrefix); ok {
		page, err := resource.ParseQuantity(size)
		if err != nil || page.Value() <= 0 || page.MilliValue()%1000 != 0 || quantity.Value()%page.Value() != 0 {
			at.Invalid(text(quantity), fmt.Sprintf("%s is not positive integer multiple of %s", text(quantity), name))
		}
	}
}

func (s *scope) validateClaimUses(list check.At, uses []corev1.ResourceClaim) {
	var whole, partly, parts check.Seen[string]
	for i, use := range uses {
		at := list.Index(i)
		if !at.Present(use.Name) {
			continue
		}
		switch {
		case whole.Has(use.Name), use.Request == "" && partly.Has(use.Name):
			at.Duplicate(use.Name)
		case use.Request == "":
			whole.Repeats(use.Name)
		default:
			at.Child("request").DNSLabel(use.Request)
			partly.Repeats(use.Name)
			parts.Unique(at, use.Name+"/"+use.Request)
		}
		if !slices.ContainsFunc(s.spec.ResourceClaims, func(claim corev1.PodResourceClaim) bool { return claim.Name == use.Name }) {
			err := field.NotFound(at.Path(), use.Name)
			err.Detail = "must be one of the names in pod.spec.resourceClaims" + s.describeClaims()
			at.Add(err)
		}
	}
}

func (s *scope) describeClaims() string {
	if len(s.spec.ResourceClaims) == 0 {
		return " which is empty"
	}
	var names []string
	for _, claim := range s.spec.ResourceClaims {
		names = append(names, claim.Name)
	}
	slices.Sort(names)
	return ": " + strings.Join(slices.Compact(names), ", ")
}

func (s *scope) validateResourceClaims(list check.At) {
	var names check.Seen[string]
	for i, claim := range s.spec.ResourceClaims {
		at := list.Index(i)
		if name := at.Child("name"); name.Present(claim.Name) && name.DNSLabel(claim.Name) {
			names.Unique(name, claim.Name)
		}
		switch countTrue(claim.ResourceClaimName != nil, claim.ResourceClaimTemplateName != nil) {
		case 0:
			at.Invalid(claim, "must specify one of: `resourceClaimName`, `resourceClaimTemplateName`")
		case 2:
			at.Invalid(claim, "at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified")
		}
		if claim.ResourceClaimName != nil {
			at.Child("resourceClaimName").DNSSubdomain(*claim.ResourceClaimName)
		}
		if claim.ResourceClaimTemplateName != nil {
			at.Child("resourceClaimTemplateName").DNSSubdomain(*claim.ResourceClaimTemplateName)
		}
	}
}

// validatePodResources checks the overhead and the pod-level resources.
func (s *scope) validatePodResources(spec check.At) {
	if s.spec.Overhead != nil {
		ValidateOverhead(spec.Child("overhead"), s.spec.Overhead)
	}
	at, shared := spec.Child("resources"), s.spec.Resources
	if shared == nil {
		return
	}
	if runsOn(s.spec, corev1.Windows) {
		at.Forbidden("may not be set for a windows pod")
		return
	}
	forbidIf(at, "claims", shared.Claims != nil, "claims may not be set for Resources at pod-level")
	s.validateResources(at, shared, validatePodResourceName)

	pod := &corev1.Pod{Spec: *s.spec}
	for name, total := range resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if request, set := shared.Requests[name]; set && total.Cmp(request) > 0 {
			detail := "must be greater than or equal to aggregate container requests of " + text(total)
			at.Child("requests").Key(string(name)).Invalid(text(request), detail)
		}
	}
	for name, total := range resourcehelper.AggregateContainerLimits(pod, resourcehelper.PodResourcesOptions{}) {
		if limit, set := shared.Limits[name]; set && isHugePages(name) && total.Cmp(limit) > 0 {
			at.Child("limits").Key(string(name)).Invalid(text(limit), "must be greater than or equal to aggregate container limits of "+text(total))
		}
	}
	for i := range s.spec.Containers {
		for name, own := range s.spec.Containers[i].Resources.Limits {
			if limit, set := shared.Limits[name]; set && own.Cmp(limit) > 0 {
				detail := "must be less than or equal to pod limits of " + text(limit)
				at.Child("containers").Index(i).Key(string(name)).Child("limits").Invalid(text(own), detail)
			}
		}
	}
}
