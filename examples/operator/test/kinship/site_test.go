package kinship_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kinship.dev/kinship/examples/operator/site"
	"kinship.dev/kinship/kinshiptest"
)

func patchSpec(t *testing.T, admin client.Client, blog *site.Site, field, value string) error {
	return admin.Patch(t.Context(), blog, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{%q:%q}}`, field, value)))
}

// wantPods compares the Pods, counted by image and phase.
func wantPods(t *testing.T, admin client.Client, want map[string]int) {
	t.Helper()
	var pods corev1.PodList
	must(t, admin.List(t.Context(), &pods))
	got := map[string]int{}
	for _, pod := range pods.Items {
		got[pod.Spec.Containers[0].Image+" "+string(pod.Status.Phase)]++
	}
	if !maps.Equal(got, want) {
		t.Fatalf("Pods: got %v, want %v", got, want)
	}
}

func TestWebhooksDefaultAndValidate(t *testing.T) {
	_, admin := start(t)
	blog := createBlog(t, admin)
	if got := blog.Spec.Replicas; got == nil || *got != 2 {
		t.Errorf("replicas: got %v, want 2", got)
	}
	if err := patchSpec(t, admin, blog, "host", "other.example.com"); err == nil || !strings.Contains(err.Error(), "cannot change") {
		t.Errorf("changing the host: got %v", err)
	}
}

func TestRoleKeepsTheOperatorToItsOwnConfigMaps(t *testing.T) {
	cluster, _ := startCluster(t)
	operator, err := client.New(cluster.ServiceAccountConfig(t, site.Namespace, site.ServiceAccount), client.Options{})
	must(t, err)
	must(t, operator.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: site.Namespace, Name: "own"}}))
	err = operator.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "foreign"}})
	if !apierrors.IsForbidden(err) {
		t.Errorf("got %v, want Forbidden", err)
	}
}

func TestNewImageRollsOut(t *testing.T) {
	cluster, admin := start(t)
	blog := createBlog(t, admin)
	cluster.WaitFor(t, hasReason(t, admin, blog, "Available"))
	wantPods(t, admin, map[string]int{"blog:1 Running": 2})

	must(t, patchSpec(t, admin, blog, "image", "blog:2"))
	cluster.WaitFor(t, hasReason(t, admin, blog, "Available"))
	cluster.Settle(t) // The old Pods no longer count, but may be terminating.
	wantPods(t, admin, map[string]int{"blog:2 Running": 2})
}

func TestBadImageStallsAndSparesTheOldPods(t *testing.T) {
	cluster, admin := start(t)
	cluster.ScriptPods(t, kinshiptest.Pods{Image: "blog:typo"}, kinshiptest.PodScript{ImagePullFails: true})
	blog := createBlog(t, admin)
	cluster.WaitFor(t, hasReason(t, admin, blog, "Available"))

	must(t, patchSpec(t, admin, blog, "image", "blog:typo"))
	cluster.WaitFor(t, hasReason(t, admin, blog, "RollingOut"))
	cluster.Advance(t, 11*time.Minute) // Past the Deployment's progress deadline.
	cluster.WaitFor(t, hasReason(t, admin, blog, "Stalled"))
	wantPods(t, admin, map[string]int{"blog:1 Running": 2, "blog:typo Pending": 1})
}

func TestSiteOutlivesANode(t *testing.T) {
	cluster, admin := start(t)
	blog := createBlog(t, admin)
	cluster.WaitFor(t, hasReason(t, admin, blog, "Available"))

	var pods corev1.PodList
	must(t, admin.List(t.Context(), &pods))
	cluster.LoseNode(t, pods.Items[0].Spec.NodeName)
	cluster.WaitFor(t, hasReason(t, admin, blog, "RollingOut"))
	cluster.Advance(t, 6*time.Minute) // Past the Pod's toleration.
	cluster.WaitFor(t, hasReason(t, admin, blog, "Available"))
}

// Take the Delete of the route out of the finalizer, and this fails with the route's name.
func TestDeleteLeavesNothing(t *testing.T) {
	cluster, admin := start(t)
	blog := createBlog(t, admin)
	cluster.WaitFor(t, hasReason(t, admin, blog, "Available"))
	cluster.DeleteWithoutLeaks(t, blog)
	wantPods(t, admin, nil)
}

// An operator that kept reconciling would recreate each child that the garbage collector deletes.
func TestForegroundDeleteEnds(t *testing.T) {
	cluster, admin := start(t)
	blog := createBlog(t, admin)
	cluster.WaitFor(t, hasReason(t, admin, blog, "Available"))
	must(t, admin.Delete(t.Context(), blog, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	cluster.DeleteWithoutLeaks(t, blog)
}

func TestDeleteWaitsForTheOperator(t *testing.T) {
	cluster, admin := startCluster(t)
	stop := startOperator(t, cluster)
	blog := createBlog(t, admin)
	cluster.WaitFor(t, hasReason(t, admin, blog, "Available"))

	stop()
	must(t, admin.Delete(t.Context(), blog))
	cluster.Settle(t) // With no operator running, this is all that will happen.
	wantPods(t, admin, map[string]int{"blog:1 Running": 2})

	startOperator(t, cluster)
	cluster.DeleteWithoutLeaks(t, blog)
}

// This is a finding of kinship explore, for an operator that removed its finalizer before the route.
func TestRouteGoesDespiteACrash(t *testing.T) {
	cluster, admin := startCluster(t)
	stop := startOperator(t, cluster)
	blog := createBlog(t, admin)
	cluster.WaitFor(t, hasReason(t, admin, blog, "Available"))

	crash := cluster.InjectFault(t, "system:serviceaccount:system:controller-manager", "crash verb=update resource=sites name=blog")
	must(t, admin.Delete(t.Context(), blog))
	crash.Wait(t)
	stop()
	crash.Clear(t)
	startOperator(t, cluster)
	cluster.WaitFor(t, func() error {
		if err := admin.Get(t.Context(), client.ObjectKeyFromObject(site.Route(blog)), site.Route(blog)); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the route has not gone"), err)
		}
		return nil
	})
}
