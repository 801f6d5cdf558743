package kinshiptest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane/recorder"
	"kinship.dev/kinship/internal/kube/apiservices"
	"kinship.dev/kinship/internal/kube/clusterips"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
)

// quietPeriod is how long the cluster must stay free of leaks. It gives a reconcile that is in progress time to recreate
// an object that was just deleted.
const quietPeriod = 100 * time.Millisecond

// DeleteWithoutLeaks deletes owner with background propagation, as kubectl does, and fails the test if anything is left
// behind. The failure shows the tree of the leaked objects, and why each one remains. owner must have its UID, which Create
// and Get set. If it is already terminating or gone, say after a delete with another policy, only the check runs.
//
// These must be deleted: owner, everything it owns, and every object created after it, by anyone and in any namespace.
// So the check finds a child that is stuck on a finalizer, one that has no owner reference or cannot have one, and one that
// the operator recreates. It waits up to the timeout for finalizers to run, and passes after 100 ms without leaks.
//
// These may remain, along with everything they own:
//   - objects that match a pattern in except, which is Kind/namespace/name with the wildcards of [path.Match], such as
//     "Secret/default/backup-*" or "ClusterRole//viewer". List here whatever the test itself created after owner;
//   - objects that have another owner that remains;
//   - Events, Leases with no owner (as used for leader election), and objects that the cluster maintains for an object
//     that remains, such as a PVC's PersistentVolume, a Service's IPAddress or a namespace's default ServiceAccount.
func (c *Cluster) DeleteWithoutLeaks(t testing.TB, owner metav1.Object, except ...string) {
	t.Helper()
	search, err := c.newLeakSearch(owner, except)
	check(t, "check for leaks", err)
	if target := search.lives[search.owner]; !target.Gone && target.GetDeletionTimestamp() == nil {
		c.do(t, "delete "+target.String(), func(ctx context.Context) error { return c.delete(ctx, target) })
	}
	var cleanSince time.Time
	errLeaks, errTooSoon := errors.New("leaks"), errors.New("too soon to tell")
	result := c.poll(t, func() error {
		known := len(search.lives)
		search.lives, err = c.lives.All()
		check(t, "check for leaks", err)
		search.run()
		if len(search.left) > 0 {
			cleanSince = time.Time{}
			return errLeaks
		}
		recreatedSinceLastPoll := slices.ContainsFunc(search.recreated, func(i int) bool { return i >= known })
		if cleanSince.IsZero() || recreatedSinceLastPoll {
			cleanSince = time.Now()
		}
		if time.Since(cleanSince) < quietPeriod {
			return errTooSoon
		}
		return nil
	})
	// A timeout during the quiet period is not a leak, unless objects are being recreated in a loop.
	looping := result != nil && len(search.recreateLoops()) > 0
	if errors.Is(result, errLeaks) || looping {
		t.Fatalf("kinshiptest: %s", c.describeLeaks(search))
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

// leakSearch finds the objects that should have been deleted with an owner. It identifies an object by its index in lives.
type leakSearch struct {
	// lives has every object that the cluster has ever had, in order of creation.
	lives  []recorder.Life
	except []string
	owner  int
	// beforeDelete is the number of objects that had been created before the delete.
	beforeDelete int
	// adopted has the objects that are older than the owner, and were among its descendants at some point.
	adopted map[int]bool

	// left has the objects that should have been deleted, and still exist.
	left []int
	// recreated has the objects that should not have been created since the delete, whether or not they still exist.
	recreated []int
	// ownerLeaked has the dependents of the objects in left.
	ownerLeaked map[int]bool
}

func (c *Cluster) newLeakSearch(owner metav1.Object, except []string) (*leakSearch, error) {
	for _, pattern := range except {
		if _, err := path.Match(pattern, ""); err != nil || strings.Count(pattern, "/") != 2 {
			return nil, fmt.Errorf(`the exception %q is not a pattern of Kind/namespace/name, such as %q or %q`,
				pattern, "Secret/default/backup-*", "ClusterRole//viewer")
		}
	}
	lives, err := c.lives.All()
	if err != nil {
		return nil, err
	}
	s := &leakSearch{lives: lives, except: except, beforeDelete: len(lives), adopted: map[int]bool{}}
	s.owner = slices.IndexFunc(lives, func(life recorder.Life) bool { return life.GetUID() == owner.GetUID() })
	if s.owner < 0 {
		return nil, fmt.Errorf("this cluster has never had %q with the UID %q: pass the object as Create or Get returned it",
			owner.GetName(), owner.GetUID())
	}
	s.run() // Record adopted objects now: the operator may remove their owner references after the delete.
	return s, nil
}

// run computes the results from s.lives.
func (s *leakSearch) run() {
	dependents := dependentsOf(s.lives)
	for i := range reachable([]int{s.owner}, dependents, func(_, _ int) bool { return true }) {
		if i < s.owner {
			s.adopted[i] = true
		}
	}
	allowed := s.allowedToRemain(dependents)
	s.left, s.recreated, s.ownerLeaked = nil, nil, map[int]bool{}
	for i, life := range s.lives {
		if allowed[i] {
			continue
		}
		if !life.Gone {
			s.left = append(s.left, i)
			for _, dependent := range dependents[i] {
				s.ownerLeaked[dependent] = true
			}
		}
		if i >= s.beforeDelete {
			s.recreated = append(s.recreated, i)
		}
	}
}

// allowedToRemain returns the objects that are not leaks: unrelated, system and excepted objects, and their descendants.
func (s *leakSearch) allowedToRemain(dependents map[int][]int) map[int]bool {
	var roots []int
	for i, life := range s.lives {
		if i == s.owner {
			continue
		}
		unrelated := i < s.owner && !s.adopted[i]
		if unrelated || isSystemObject(life) || s.isExcepted(life) {
			roots = append(roots, i)
		}
	}
	return reachable(roots, dependents, func(owner, dependent int) bool {
		// A deleted owner is no reason for a dependent to still exist.
		outlivedOwner := s.lives[owner].Gone && !s.lives[dependent].Gone
		return dependent != s.owner && !outlivedOwner
	})
}

func (s *leakSearch) isExcepted(life recorder.Life) bool {
	return slices.ContainsFunc(s.except, func(pattern string) bool {
		matches, _ := path.Match(pattern, life.String()) // The pattern was validated by newLeakSearch.
		return matches
	})
}

// recreateLoops returns the objects that have been created more than once since the delete, as a count for each name.
// Objects with the same generateName count as one.
func (s *leakSearch) recreateLoops() map[string]int {
	counts := map[string]int{}
	for _, i := range s.recreated {
		name := s.lives[i].String()
		if prefix := s.lives[i].GetGenerateName(); prefix != "" {
			name = name[:strings.LastIndex(name, "/")+1] + prefix + "*"
		}
		counts[name]++
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 1 })
	return counts
}

// reachable returns the roots and their descendants, following only the edges that mayFollow accepts.
func reachable(roots []int, dependents map[int][]int, mayFollow func(owner, dependent int) bool) map[int]bool {
	reached := map[int]bool{}
	for pending := slices.Clone(roots); len(pending) > 0; pending = pending[1:] {
		owner := pending[0]
		if reached[owner] {
			continue
		}
		reached[owner] = true
		for _, dependent := range dependents[owner] {
			if mayFollow(owner, dependent) {
				pending = append(pending, dependent)
			}
		}
	}
	return reached
}

// dependentsOf maps each object to its dependents. Besides owner references, it counts a Service as the owner of its
// Endpoints, and a PVC as the owner of its provisioned PersistentVolume.
func dependentsOf(lives []recorder.Life) map[int][]int {
	byUID := make(map[types.UID]int, len(lives))
	services := map[types.NamespacedName]types.UID{}
	for i, life := range lives {
		byUID[life.GetUID()] = i
		if isBuiltin(life, "Service") {
			services[types.NamespacedName{Namespace: life.GetNamespace(), Name: life.GetName()}] = life.GetUID()
		}
	}
	dependents := map[int][]int{}
	for i, life := range lives {
		var owners []types.UID
		for _, ref := range life.GetOwnerReferences() {
			owners = append(owners, ref.UID)
		}
		if isBuiltin(life, "Endpoints") {
			owners = append(owners, services[types.NamespacedName{Namespace: life.GetNamespace(), Name: life.GetName()}])
		}
		// A provisioned volume is named after the UID of its PVC.
		if pvcUID, found := strings.CutPrefix(life.GetName(), "pvc-"); found && isBuiltin(life, "PersistentVolume") {
			owners = append(owners, types.UID(pvcUID))
		}
		for _, uid := range owners {
			if owner, known := byUID[uid]; known {
				dependents[owner] = append(dependents[owner], i)
			}
		}
	}
	return dependents
}

func isBuiltin(life recorder.Life, kind string) bool {
	return !life.Kind.Custom && life.Kind.Name == kind
}

// isSystemObject reports whether an object is infrastructure of the cluster, of this package or of leader election.
func isSystemObject(life recorder.Life) bool {
	switch {
	case isBuiltin(life, "ServiceAccount"):
		return life.GetName() == "default"
	case isBuiltin(life, "ConfigMap"):
		return life.GetName() == pods.RootCAConfigMap ||
			life.GetNamespace() == metav1.NamespaceSystem && life.GetName() == apiservices.AuthenticationConfigMap
	case isBuiltin(life, "MutatingWebhookConfiguration"):
		return life.GetName() == scriptsWebhook
	case isBuiltin(life, "Lease"):
		return len(life.GetOwnerReferences()) == 0 || life.GetNamespace() == corev1.NamespaceNodeLease
	case isBuiltin(life, "IPAddress"):
		return life.GetLabels()[networkingv1.LabelManagedBy] == clusterips.Allocator
	case isBuiltin(life, "ServiceCIDR"):
		return life.GetName() == clusterips.DefaultName
	case isBuiltin(life, "APIService"):
		return life.GetLabels()[apiservices.ManagedLabel] != ""
	case isBuiltin(life, "VolumeAttachment"):
		return strings.HasPrefix(life.GetName(), volumes.AttachmentPrefix)
	case life.Kind.Group == flowcontrolv1.GroupName:
		return life.GetAnnotations()[flowcontrolv1.AutoUpdateAnnotationKey] == "true"
	}
	return life.Kind.Group == rbacv1.GroupName && life.GetLabels()["kubernetes.io/bootstrapping"] == "rbac-defaults"
}
