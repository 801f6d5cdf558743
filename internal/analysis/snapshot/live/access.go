package live

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// maxNamedReviews bounds the access reviews of single objects, which only a role with resourceNames can pass.
const maxNamedReviews = 50

// Access is what a cluster says of the user's right to delete some objects.
type Access struct {
	// User is nil if the cluster does not say who the user is.
	User *authenticationv1.UserInfo
	// Forbidden are the objects that the user may not delete, and Doubtful those for which there is no answer.
	Forbidden, Doubtful []*snapshot.Object
}

// MayDelete asks who the user is, and whether they may delete the objects. It creates a SelfSubjectReview and
// SelfSubjectAccessReviews, which the API server answers and does not store.
//
// It asks about a kind in all namespaces, then in each namespace, then by name, each only for what is not yet allowed.
func MayDelete(ctx context.Context, config *rest.Config, objects []*snapshot.Object) (access Access, _ error) {
	client, err := newAPI(config, snapshot.Keep{})
	if err != nil {
		return access, fmt.Errorf("connect to the cluster: %w", err)
	}
	var self authenticationv1.SelfSubjectReview
	self.APIVersion, self.Kind = authenticationv1.SchemeGroupVersion.String(), "SelfSubjectReview"
	if client.review(ctx, "/apis/authentication.k8s.io/v1/selfsubjectreviews", &self) == nil {
		access.User = &self.Status.UserInfo
	}
	for _, narrow := range []func(*snapshot.Object) address{
		func(obj *snapshot.Object) address { return address{kind: obj.Type} },
		func(obj *snapshot.Object) address { return address{kind: obj.Type, namespace: obj.Namespace} },
	} {
		objects, _ = client.notAllowed(ctx, objects, narrow)
	}
	named := min(len(objects), maxNamedReviews)
	rest, answered := client.notAllowed(ctx, objects[:named], func(obj *snapshot.Object) address {
		if obj.Is(snapshot.Namespace) {
			return address{obj.Type, obj.Name, obj.Name} // A RoleBinding in a namespace can allow its deletion.
		}
		return address{obj.Type, obj.Namespace, obj.Name}
	})
	for _, obj := range rest {
		if answered(obj) {
			access.Forbidden = append(access.Forbidden, obj)
		} else {
			access.Doubtful = append(access.Doubtful, obj)
		}
	}
	access.Doubtful = append(access.Doubtful, objects[named:]...)
	return access, ctx.Err()
}

// notAllowed sends one review for each address, and returns the objects that those do not allow the user to delete.
// answered reports whether an object's review got a definite answer.
func (a *api) notAllowed(ctx context.Context, objects []*snapshot.Object, at func(*snapshot.Object) address) (
	rest []*snapshot.Object, answered func(*snapshot.Object) bool,
) {
	var addresses []address
	answers := map[address]*authorizationv1.SubjectAccessReviewStatus{}
	for _, obj := range objects {
		if _, listed := answers[at(obj)]; !listed {
			addresses, answers[at(obj)] = append(addresses, at(obj)), nil
		}
	}
	var mu sync.Mutex
	_ = each(ctx, addresses, func(ctx context.Context, at address) error { // A review that fails leaves its answer nil.
		var review authorizationv1.SelfSubjectAccessReview
		review.APIVersion, review.Kind = authorizationv1.SchemeGroupVersion.String(), "SelfSubjectAccessReview"
		gvr := at.kind.GVR()
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: "delete", Group: gvr.Group, Version: gvr.Version, Resource: gvr.Resource, Namespace: at.namespace, Name: at.name,
		}
		if a.review(ctx, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review) == nil {
			mu.Lock()
			defer mu.Unlock()
			answers[at] = &review.Status
		}
		return nil
	})
	for _, obj := range objects {
		if answer := answers[at(obj)]; answer == nil || !answer.Allowed {
			rest = append(rest, obj)
		}
	}
	return rest, func(obj *snapshot.Object) bool { return answers[at(obj)] != nil }
}

// review posts a review, and fills it with the answer.
func (a *api) review(ctx context.Context, path string, review any) error {
	body, err := json.Marshal(review)
	if err == nil {
		body, err = send(ctx, a.client.Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(body))
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(body, review)
}
