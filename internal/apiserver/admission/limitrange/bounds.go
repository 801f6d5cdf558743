package limitrange

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	resourcehelper "k8s.io/component-helpers/resource"
)

// violations checks a Pod or a PVC against one item of a LimitRange. The result may contain nil errors.
func violations(item *corev1.LimitRangeItem, obj runtime.Object) (errs []error) {
	switch obj := obj.(type) {
	case *corev1.PersistentVolumeClaim:
		if item.Type == corev1.LimitTypePersistentVolumeClaim {
			claim := subject{kind: item.Type, requests: obj.Spec.Resources.Requests}
			return slices.Concat(each(item.Min, claim.atLeast), each(item.Max, claim.requestsAtMost))
		}
	case *corev1.Pod:
		switch item.Type {
		case corev1.LimitTypeContainer:
			for _, c := range slices.Concat(obj.Spec.Containers, obj.Spec.InitContainers) {
				errs = append(errs, subject{item.Type, c.Resources.Requests, c.Resources.Limits}.within(item)...)
			}
		case corev1.LimitTypePod:
			options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
			return subject{item.Type, resourcehelper.PodRequests(obj, options), resourcehelper.PodLimits(obj, options)}.within(item)
		}
	}
	return errs
}

// each checks the bounds in the order of their names. Kubernetes' order is random.
func each(bounds corev1.ResourceList, check func(corev1.ResourceName, resource.Quantity) error) (errs []error) {
	for _, name := range slices.Sorted(maps.Keys(bounds)) {
		errs = append(errs, check(name, bounds[name]))
	}
	return errs
}

// subject is the requests and limits of a container, a Pod or a PVC.
type subject struct {
	kind             corev1.LimitType
	requests, limits corev1.ResourceList
}

func (s subject) within(item *corev1.LimitRangeItem) []error {
	return slices.Concat(each(item.Min, s.atLeast), each(item.Max, s.atMost), each(item.MaxLimitRequestRatio, s.burstsAtMost))
}

func (s subject) atLeast(name corev1.ResourceName, bound resource.Quantity) error {
	request, requested := s.requests[name]
	switch limit, limited := s.limits[name]; {
	case !requested:
		return s.boundError("minimum", name, bound, ".  No request is specified")
	case request.Cmp(bound) < 0:
		return s.boundError("minimum", name, bound, ", but request is "+request.String())
	case limited && limit.Cmp(bound) < 0:
		return s.boundError("minimum", name, bound, ", but limit is "+limit.String())
	}
	return nil
}

func (s subject) atMost(name corev1.ResourceName, bound resource.Quantity) error {
	_, requested := s.requests[name]
	switch limit, limited := s.limits[name]; {
	case !limited:
		return s.boundError("maximum", name, bound, ".  No limit is specified")
	case limit.Cmp(bound) > 0:
		return s.boundError("maximum", name, bound, ", but limit is "+limit.String())
	case requested:
		return s.requestsAtMost(name, bound)
	}
	return nil
}

func (s subject) requestsAtMost(name corev1.ResourceName, bound resource.Quantity) error {
	switch request, requested := s.requests[name]; {
	case !requested:
		return s.boundError("maximum", name, bound, ".  No request is specified")
	case request.Cmp(bound) > 0:
		return s.boundError("maximum", name, bound, ", but request is "+request.String())
	}
	return nil
}

func (s subject) boundError(end string, name corev1.ResourceName, bound resource.Quantity, rest string) error {
	return fmt.Errorf("%s %s usage per %s is %s%s", end, name, s.kind, &bound, rest)
}

func (s subject) burstsAtMost(name corev1.ResourceName, bound resource.Quantity) error {
	var but string
	switch request, limit := s.requests[name], s.limits[name]; {
	case request.IsZero():
		but = "no request is specified or request is 0"
	case limit.IsZero():
		but = "no limit is specified or limit is 0"
	default:
		ratio := thousandths(limit) / thousandths(request)
		if ratio*1000 <= thousandths(bound) {
			return nil
		}
		but = fmt.Sprintf("provided ratio is %f", ratio)
	}
	return fmt.Errorf("%s max limit to request ratio per %s is %s, but %s", name, s.kind, &bound, but)
}

func thousandths(amount resource.Quantity) float64 {
	if amount.CmpInt64(resource.MaxMilliValue) > 0 {
		return amount.AsApproximateFloat64() * 1000
	}
	return float64(amount.MilliValue())
}
