package rbac

import (
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

func validateReview(obj runtime.Object) error {
	if review, ok := obj.(*authorizationv1.SelfSubjectRulesReview); ok && review.Spec.Namespace == "" {
		return apierrors.NewBadRequest("no namespace on request")
	}
	errs := check.Run(nil, func(at check.At) {
		switch review := obj.(type) {
		case *authorizationv1.SubjectAccessReview:
			validateReviewSpec(at.Child("spec"), review.Spec, true)
			validateEmpty(at, review.ObjectMeta, "", "must be empty")
		case *authorizationv1.SelfSubjectAccessReview:
			spec := authorizationv1.SubjectAccessReviewSpec{
				ResourceAttributes: review.Spec.ResourceAttributes, NonResourceAttributes: review.Spec.NonResourceAttributes,
			}
			validateReviewSpec(at.Child("spec"), spec, false)
			validateEmpty(at, review.ObjectMeta, "", "must be empty")
		case *authorizationv1.LocalSubjectAccessReview:
			validateReviewSpec(at.Child("spec"), review.Spec, true)
			validateEmpty(at, review.ObjectMeta, review.Namespace, "must be empty except for namespace")
			if resource := review.Spec.ResourceAttributes; resource != nil && resource.Namespace != review.Namespace {
				at.Child("spec", "resourceAttributes", "namespace").Invalid(resource.Namespace, "must match metadata.namespace")
			}
			if url := review.Spec.NonResourceAttributes; url != nil {
				at.Child("spec", "nonResourceAttributes").Invalid(url, "disallowed on this kind of request")
			}
		}
	})
	if len(errs) > 0 {
		// Kubernetes' error names no kind.
		return apierrors.NewInvalid(schema.GroupKind{Group: authorizationv1.GroupName}, "", errs)
	}
	return nil
}

func validateEmpty(at check.At, meta metav1.ObjectMeta, namespace, detail string) {
	if !equality.Semantic.DeepEqual(meta, metav1.ObjectMeta{Namespace: namespace, ManagedFields: meta.ManagedFields}) {
		at.Child("metadata").Invalid(meta, detail)
	}
}

func validateReviewSpec(at check.At, spec authorizationv1.SubjectAccessReviewSpec, namesSubject bool) {
	resource, url := spec.ResourceAttributes, spec.NonResourceAttributes
	if resource != nil && url != nil {
		at.Child("nonResourceAttributes").Invalid(url, "cannot be specified in combination with resourceAttributes")
	}
	if resource == nil && url == nil {
		at.Child("resourceAttributes").Invalid(url, "exactly one of nonResourceAttributes or resourceAttributes must be specified")
	}
	if namesSubject && spec.User == "" && len(spec.Groups) == 0 {
		at.Child("user").Invalid(spec.User, "at least one of user or group must be specified")
	}
	if resource == nil {
		return
	}
	// An unknown operator is not an error: the requirement is ignored.
	if selector := resource.FieldSelector; selector != nil {
		at := validateSelectorForm(at, "fieldSelector", selector.RawSelector, len(selector.Requirements))
		for i, requirement := range selector.Requirements {
			options := metavalidation.FieldSelectorValidationOptions{AllowUnknownOperatorInRequirement: true}
			at.Add(metavalidation.ValidateFieldSelectorRequirement(requirement, options, at.Index(i).Path())...)
		}
	}
	if selector := resource.LabelSelector; selector != nil {
		at := validateSelectorForm(at, "labelSelector", selector.RawSelector, len(selector.Requirements))
		for i, requirement := range selector.Requirements {
			options := metavalidation.LabelSelectorValidationOptions{AllowUnknownOperatorInRequirement: true}
			at.Add(metavalidation.ValidateLabelSelectorRequirement(requirement, options, at.Index(i).Path())...)
		}
	}
}

// validateSelectorForm checks that exactly one of rawSelector and requirements is set, and returns the requirements field.
func validateSelectorForm(spec check.At, name, raw string, requirements int) check.At {
	at := spec.Child("resourceAttributes", name)
	if raw != "" && requirements > 0 {
		at.Child("rawSelector").Invalid(raw, "may not specified at the same time as requirements")
	}
	if raw == "" && requirements == 0 {
		at.Child("requirements").Required("when spec.resourceAttributes." + name + " is specified, requirements or rawSelector is required")
	}
	return at.Child("requirements")
}

// selectorProblems reports which selectors of a valid review cannot be parsed. RBAC otherwise ignores them.
func selectorProblems(resource *authorizationv1.ResourceAttributes) (problems []string) {
	if selector := resource.FieldSelector; selector != nil {
		_, err := fields.ParseSelector(selector.RawSelector)
		problems = noteIgnored(problems, "fieldSelector", err, selector.Requirements, func(r metav1.FieldSelectorRequirement) bool {
			return len(r.Values) == 1 && (r.Operator == metav1.FieldSelectorOpIn || r.Operator == metav1.FieldSelectorOpNotIn)
		})
	}
	if selector := resource.LabelSelector; selector != nil {
		_, err := labels.Parse(selector.RawSelector)
		problems = noteIgnored(problems, "labelSelector", err, selector.Requirements, func(r metav1.LabelSelectorRequirement) bool {
			_, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{r}})
			return err == nil
		})
	}
	return problems
}

func noteIgnored[R any](problems []string, name string, rawErr error, requirements []R, usable func(R) bool) []string {
	switch {
	case rawErr == nil && !slices.ContainsFunc(requirements, func(r R) bool { return !usable(r) }):
		return problems
	case slices.ContainsFunc(requirements, usable):
		name += " partially"
	}
	return append(problems, "spec.resourceAttributes."+name+" ignored due to parse error")
}
