package envtest_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kinship.dev/kinship/examples/operator/site"
)

// newSite generates the name, since the tests share a cluster.
func newSite(host string) *site.Site {
	return &site.Site{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "blog-"}, Spec: site.Spec{Host: host, Image: "blog:1"}}
}

func awaitObject(t *testing.T, key client.ObjectKey, into client.Object) {
	t.Helper()
	must(t, await(t.Context(), func() error { return admin.Get(t.Context(), key, into) }))
}

func TestReplicasAreDefaulted(t *testing.T) {
	blog := newSite("blog.example.com")
	must(t, admin.Create(t.Context(), blog))
	if got := blog.Spec.Replicas; got == nil || *got != 2 {
		t.Errorf("replicas: got %v, want 2", got)
	}
}

func TestBadHostsAreRefused(t *testing.T) {
	if err := admin.Create(t.Context(), newSite("not a host")); err == nil || !strings.Contains(err.Error(), "is not a DNS name") {
		t.Errorf("creating: got %v", err)
	}
	blog := newSite("blog.example.com")
	must(t, admin.Create(t.Context(), blog))
	err := admin.Patch(t.Context(), blog, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"host":"other.example.com"}}`)))
	if err == nil || !strings.Contains(err.Error(), "cannot change") {
		t.Errorf("changing: got %v", err)
	}
}

// With no garbage collector, a test can only look at the references.
func TestChildrenAreOwned(t *testing.T) {
	blog := newSite("blog.example.com")
	must(t, admin.Create(t.Context(), blog))
	for _, child := range []client.Object{&appsv1.Deployment{}, &corev1.Service{}} {
		awaitObject(t, client.ObjectKeyFromObject(blog), child)
		if !metav1.IsControlledBy(child, blog) {
			t.Errorf("%T has the owners %v", child, child.GetOwnerReferences())
		}
	}
}

// With no Deployment controller, the test writes the status itself.
func TestReadinessFollowsTheDeployment(t *testing.T) {
	blog, deployment := newSite("blog.example.com"), &appsv1.Deployment{}
	must(t, admin.Create(t.Context(), blog))
	awaitObject(t, client.ObjectKeyFromObject(blog), deployment)
	deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 2, UpdatedReplicas: 2, ReadyReplicas: 2, AvailableReplicas: 2}
	must(t, admin.Status().Update(t.Context(), deployment))
	must(t, await(t.Context(), func() error {
		must(t, admin.Get(t.Context(), client.ObjectKeyFromObject(blog), blog))
		if !meta.IsStatusConditionTrue(blog.Status.Conditions, "Ready") {
			return fmt.Errorf("the conditions are %v", blog.Status.Conditions)
		}
		return nil
	}))
}

func TestFinalizerRemovesTheRoute(t *testing.T) {
	blog := newSite("blog.example.com")
	must(t, admin.Create(t.Context(), blog))
	route := site.Route(blog)
	awaitObject(t, client.ObjectKeyFromObject(route), route)
	must(t, admin.Delete(t.Context(), blog))
	for _, obj := range []client.Object{blog, route} {
		must(t, await(t.Context(), func() error {
			if err := admin.Get(t.Context(), client.ObjectKeyFromObject(obj), obj); !apierrors.IsNotFound(err) {
				return fmt.Errorf("reading the %T: got %v, want NotFound", obj, err) //nolint:errorlint // It may be nil.
			}
			return nil
		}))
	}
}
