package deviceclaims

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// authorizeStatus requires the permissions on resourceclaims/binding and resourceclaims/driver that a status update needs.
func (p plugin) authorizeStatus(ctx context.Context, a admission.Attributes, claim, old *resourcev1.ResourceClaim) (errs field.ErrorList) {
	info, overHTTP := request.RequestInfoFrom(ctx)
	if !overHTTP || !p.registry.Release().Enabled("DRAResourceClaimGranularStatusAuthorization") {
		return nil
	}
	allows := func(verb, subresource, namespace, name string) bool {
		// With DecisionAllow an error concerns some other rule, and otherwise the request is denied anyway.
		decision, _, _ := p.authorizer.Authorize(ctx, authorizer.AttributesRecord{
			User: a.GetUserInfo(), Verb: verb, ResourceRequest: true, APIGroup: resourcev1.GroupName, APIVersion: info.APIVersion,
			Resource: info.Resource, Subresource: subresource, Namespace: namespace, Name: name,
		})
		return decision == authorizer.DecisionAllow
	}
	rebinds := !equality.Semantic.DeepEqual(claim.Status.Allocation, old.Status.Allocation) ||
		!slices.Equal(claim.Status.ReservedFor, old.Status.ReservedFor)
	// Devices belong to no namespace, so only a cluster-wide permission counts.
	if rebinds && !allows(info.Verb, resourcev1.SubresourceBinding, "", "") {
		const format = `changing status.allocation or status.reservedFor requires resource="resourceclaims/binding", verb=%q permission`
		errs = append(errs, field.Forbidden(field.NewPath("status", "allocation"), fmt.Sprintf(format, info.Verb)))
	}
	if claim.Status.Allocation == nil {
		return errs // Deallocation removes the drivers' reports.
	}
	verbs := []string{resourcev1.VerbPrefixArbitraryNode + info.Verb}
	if runsOnNodeOf(a.GetUserInfo(), claim.Status.Allocation) {
		verbs = slices.Insert(verbs, 0, resourcev1.VerbPrefixAssociatedNode+info.Verb)
	}
	for _, driver := range changedDrivers(claim.Status.Devices, old.Status.Devices) {
		if !slices.ContainsFunc(verbs, func(verb string) bool { return allows(verb, resourcev1.SubresourceDriver, claim.Namespace, driver) }) {
			const format = `changing status.devices requires resource="resourceclaims/driver", verb="%v" permission for the driver %s`
			errs = append(errs, field.Forbidden(field.NewPath("status", "devices"), fmt.Sprintf(format, verbs, driver)))
		}
	}
	return errs
}

// changedDrivers returns the drivers that have a report in only one of the lists.
func changedDrivers(reports, old []resourcev1.AllocatedDeviceStatus) []string {
	drivers := sets.Set[string]{}
	for _, report := range slices.Concat(reports, old) {
		same := func(other resourcev1.AllocatedDeviceStatus) bool { return equality.Semantic.DeepEqual(report, other) }
		if !slices.ContainsFunc(reports, same) || !slices.ContainsFunc(old, same) {
			drivers.Insert(report.Driver)
		}
	}
	return sets.List(drivers)
}

// runsOnNodeOf reports whether a user's ServiceAccount token is bound to the one node that an allocation names.
func runsOnNodeOf(u user.Info, allocation *resourcev1.AllocationResult) bool {
	if _, _, err := serviceaccount.SplitUsername(u.GetName()); err != nil {
		return false
	}
	return equality.Semantic.DeepEqual(allocation.NodeSelector, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: u.GetExtra()[serviceaccount.NodeNameKey]},
		},
	}}})
}
