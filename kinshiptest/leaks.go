package kinshiptest

import (
	"context"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/controlplane/leaks"
	"kinship.dev/kinship/internal/controlplane/recorder"
)

// DeleteWithoutLeaks deletes owner with background propagation, as kubectl does, and fails the test if anything is left
// behind. The failure shows the tree of the leaked objects, and why each one remains. owner must have its UID, which Create
// and Get set. If it is already terminating or gone, say after a delete with another policy, only the check runs.
//
// These must be deleted: owner, everything it owns, and every object created after it, by anyone and in any namespace.
// So the check finds a child that is stuck on a finalizer, one that has no owner reference or cannot have one, and one that
// the operator recreates. It waits up to the timeout for finalizers to run, and passes once nothing is left and every client
// is quiet, as for [Cluster.SettleWith].
//
// These may remain, along with everything they own:
//   - objects that match a pattern in except, which is Kind/namespace/name with the wildcards of [path.Match], such as
//     "Secret/default/backup-*" or "ClusterRole//viewer". List here whatever the test itself created after owner;
//   - objects that have another owner that remains;
//   - Events, Leases with no owner (as used for leader election), and objects that the cluster maintains for an object
//     that remains, such as a PVC's PersistentVolume, a Service's IPAddress or a namespace's default ServiceAccount.
func (c *Cluster) DeleteWithoutLeaks(t testing.TB, owner metav1.Object, except ...string) {
	t.Helper()
	search, err := leaks.NewSearch(c.parts.Lives, owner, except)
	check(t, "check for leaks", err)
	if target := search.Owner(); !target.Gone && target.GetDeletionTimestamp() == nil {
		c.do(t, "delete "+target.String(), func(ctx context.Context) error { return c.delete(ctx, target) })
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout+minClusterTimeout)
	defer cancel()
	found, err := c.cluster.AwaitNoLeaks(ctx, search, c.timeout)
	check(t, "check for leaks", err)
	if !found.Passed() {
		t.Fatalf("kinshiptest: %s", c.describeLeaks(found))
	}
}

func (c *Cluster) delete(ctx context.Context, life recorder.Life) error {
	kind := c.parts.Registry.Kinds().Preferred(life.Kind.GroupResource())
	if kind == nil {
		return nil // Its CRD was just deleted, and the object with it.
	}
	err := c.dynamic.Resource(kind.GVR()).Namespace(life.GetNamespace()).Delete(ctx, life.GetName(), metav1.DeleteOptions{
		PropagationPolicy: new(metav1.DeletePropagationBackground),
		Preconditions:     metav1.NewUIDPreconditions(string(life.GetUID())),
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
