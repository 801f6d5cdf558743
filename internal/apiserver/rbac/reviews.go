package rbac

import (
	"context"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Reviews serves the virtual resources of authorization.k8s.io, such as SubjectAccessReview.
type Reviews struct {
	Authorizer authorizer.UnconditionalAuthorizer
	Resolver   authorizer.RuleResolver
}

// ReviewKinds returns the kinds that Reviews answers.
func ReviewKinds() []*catalog.Kind {
	return []*catalog.Kind{
		catalog.For[*authorizationv1.SubjectAccessReview](), catalog.For[*authorizationv1.LocalSubjectAccessReview](),
		catalog.For[*authorizationv1.SelfSubjectAccessReview](), catalog.For[*authorizationv1.SelfSubjectRulesReview](),
	}
}

// Answer returns the review with its status filled in. ctx carries the requesting user.
func (r Reviews) Answer(ctx context.Context, _ string, obj runtime.Object) (runtime.Object, error) {
	if err := validateReview(obj); err != nil {
		return nil, err
	}
	requester, _ := request.UserFrom(ctx)
	switch review := obj.(type) {
	case *authorizationv1.SubjectAccessReview:
		review.Status = r.access(ctx, subjectOf(review.Spec), review.Spec.ResourceAttributes, review.Spec.NonResourceAttributes)
	case *authorizationv1.LocalSubjectAccessReview:
		review.Status = r.access(ctx, subjectOf(review.Spec), review.Spec.ResourceAttributes, nil)
	case *authorizationv1.SelfSubjectAccessReview:
		review.Status = r.access(ctx, requester, review.Spec.ResourceAttributes, review.Spec.NonResourceAttributes)
	case *authorizationv1.SelfSubjectRulesReview:
		return &authorizationv1.SelfSubjectRulesReview{Status: r.rules(ctx, requester, review.Spec.Namespace)}, nil
	}
	return obj, nil
}

func subjectOf(spec authorizationv1.SubjectAccessReviewSpec) user.Info {
	return &user.DefaultInfo{Name: spec.User, UID: spec.UID, Groups: spec.Groups}
}

func (r Reviews) access(ctx context.Context, who user.Info, resource *authorizationv1.ResourceAttributes,
	url *authorizationv1.NonResourceAttributes,
) authorizationv1.SubjectAccessReviewStatus {
	attributes := authorizer.AttributesRecord{User: who}
	var problems []string
	if resource == nil {
		attributes.Verb, attributes.Path = url.Verb, url.Path
	} else {
		attributes = authorizer.AttributesRecord{
			User: who, ResourceRequest: true, Verb: resource.Verb, Namespace: resource.Namespace, Name: resource.Name,
			APIGroup: resource.Group, APIVersion: resource.Version, Resource: resource.Resource, Subresource: resource.Subresource,
		}
		problems = selectorProblems(resource)
	}
	decision, reason, err := r.Authorizer.Authorize(ctx, attributes)
	if err != nil {
		problems = append([]string{err.Error()}, problems...)
	}
	return authorizationv1.SubjectAccessReviewStatus{
		Allowed: decision == authorizer.DecisionAllow, Denied: decision == authorizer.DecisionDeny,
		Reason: reason, EvaluationError: strings.Join(problems, "; "),
	}
}

func (r Reviews) rules(ctx context.Context, who user.Info, namespace string) authorizationv1.SubjectRulesReviewStatus {
	resources, urls, incomplete, err := r.Resolver.RulesFor(ctx, who, namespace)
	status := authorizationv1.SubjectRulesReviewStatus{
		Incomplete: incomplete, ResourceRules: []authorizationv1.ResourceRule{}, NonResourceRules: []authorizationv1.NonResourceRule{},
	}
	for _, rule := range resources {
		status.ResourceRules = append(status.ResourceRules, authorizationv1.ResourceRule{
			Verbs: rule.GetVerbs(), APIGroups: rule.GetAPIGroups(), Resources: rule.GetResources(), ResourceNames: rule.GetResourceNames(),
		})
	}
	for _, rule := range urls {
		status.NonResourceRules = append(status.NonResourceRules, authorizationv1.NonResourceRule{
			Verbs: rule.GetVerbs(), NonResourceURLs: rule.GetNonResourceURLs(),
		})
	}
	if err != nil {
		status.EvaluationError = err.Error()
	}
	return status
}
