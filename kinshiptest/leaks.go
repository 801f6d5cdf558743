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

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/pods"
	"kinship.dev/kinship/internal/registry"
)

// quietPeriod gives a reconcile that is under way the time to put back what has just been deleted.
const quietPeriod = 100 * time.Millisecond

// DeleteWithoutLeaks deletes owner as kubectl would, and fails unless it takes everything with it. The
// failure has the tree of what is left, and says why each part is. owner needs its UID, as Create and Get
// set it. If it is terminating or gone already, say after a delete with another policy, it is only checked.
//
// What must go is owner, all that it owns, and every object that was created after it, by anyone and in any
// namespace. So the check finds a child that is stuck on a finalizer, one that never had an owner reference
// or cannot have one, and one that the operator puts back. It waits up to the timeout for finalizers to run,
// and passes once nothing has been left for 100 ms.
//
// These may stay, with all that they own:
//   - what except names, as Kind/namespace/name with the wildcards of [path.Match], such as
//     "Secret/default/backup-*" or "ClusterRole//viewer". Name here what the test itself has created since;
//   - what has another owner that stays;
//   - Events, Leases with no owner (as for leader election), and what the cluster keeps for an object that
//     stays, such as a claim's volume or a namespace's default ServiceAccount.
func (c *Cluster) DeleteWithoutLeaks(t testing.TB, owner metav1.Object, except ...string) {
	t.Helper()
	search, err := c.newLeakSearch(owner, except)
	check(t, "check for leaks", err)
	if doomed := search.lives[search.owner]; !doomed.Gone && doomed.GetDeletionTimestamp() == nil {
		c.do(t, "delete "+doomed.String(), func(ctx context.Context) error { return c.delete(ctx, doomed) })
	}
	var cleanSince time.Time
	errLeaks, errTooSoon := errors.New("leaks"), errors.New("too soon to tell")
	waited := c.poll(t, func() error {
		known := len(search.lives)
		search.lives, err = c.lives.All()
		check(t, "check for leaks", err)
		search.run()
		if len(search.left) > 0 {
			cleanSince = time.Time{}
			return errLeaks
		}
		if cleanSince.IsZero() || slices.ContainsFunc(search.recreated, func(place int) bool { return place >= known }) {
			cleanSince = time.Now()
		}
		if time.Since(cleanSince) < quietPeriod {
			return errTooSoon
		}
		return nil
	})
	// An owner that went just in time has not leaked, unless its dependents come and go.
	if errors.Is(waited, errLeaks) || waited != nil && len(search.fights()) > 0 {
		t.Fatalf("kinshiptest: %s", c.describeLeaks(search))
	}
}

func (c *Cluster) delete(ctx context.Context, life registry.Life) error {
	kind := c.parts.Registry.Kinds().Preferred(life.Kind.GroupResource())
	if kind == nil {
		return nil // It has just gone, with its CRD.
	}
	err := c.dynamic.Resource(kind.GVR()).Namespace(life.GetNamespace()).Delete(ctx, life.GetName(), metav1.DeleteOptions{
		PropagationPolicy: new(metav1.DeletePropagationBackground), Preconditions: metav1.NewUIDPreconditions(string(life.GetUID())),
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// leakSearch decides what should have gone with an owner. It knows objects by their places in lives.
type leakSearch struct {
	lives  []registry.Life
	except []string
	owner  int
	// beforeDelete counts the lives that had begun before the delete.
	beforeDelete int
	// adopted are the objects that are older than the owner, and that have been seen to descend from it.
	adopted map[int]bool

	// left should have gone and has not. recreated should not have been created since the delete, whether
	// or not it is still there.
	left, recreated []int
	// followsAnother marks the dependents of what is left.
	followsAnother map[int]bool
}

func (c *Cluster) newLeakSearch(owner metav1.Object, except []string) (*leakSearch, error) {
	for _, pattern := range except {
		if _, err := path.Match(pattern, ""); err != nil || strings.Count(pattern, "/") != 2 {
			return nil, fmt.Errorf(`the exception %q is not a pattern of Kind/namespace/name, such as "Secret/default/backup-*" or "ClusterRole//viewer"`, pattern)
		}
	}
	lives, err := c.lives.All()
	if err != nil {
		return nil, err
	}
	s := &leakSearch{lives: lives, except: except, beforeDelete: len(lives), adopted: map[int]bool{}}
	s.owner = slices.IndexFunc(lives, func(life registry.Life) bool { return life.GetUID() == owner.GetUID() })
	if s.owner < 0 {
		return nil, fmt.Errorf("this cluster has never had %q with the UID %q: pass the object as Create or Get returned it", owner.GetName(), owner.GetUID())
	}
	s.run() // The operator may take references away once the owner is deleted.
	return s, nil
}

func (s *leakSearch) run() {
	dependents := dependentsOf(s.lives)
	for place := range reach([]int{s.owner}, dependents, func(_, _ int) bool { return true }) {
		if place < s.owner {
			s.adopted[place] = true
		}
	}
	var staying []int
	for place, life := range s.lives {
		if place != s.owner && (place < s.owner && !s.adopted[place] || isFixture(life) || s.isExcepted(life)) {
			staying = append(staying, place)
		}
	}
	stays := reach(staying, dependents, func(owner, dependent int) bool {
		// An owner that has gone keeps nothing.
		return dependent != s.owner && (!s.lives[owner].Gone || s.lives[dependent].Gone)
	})
	s.left, s.recreated, s.followsAnother = nil, nil, map[int]bool{}
	for place, life := range s.lives {
		if stays[place] {
			continue
		}
		if !life.Gone {
			s.left = append(s.left, place)
			for _, dependent := range dependents[place] {
				s.followsAnother[dependent] = true
			}
		}
		if place >= s.beforeDelete {
			s.recreated = append(s.recreated, place)
		}
	}
}

func (s *leakSearch) isExcepted(life registry.Life) bool {
	return slices.ContainsFunc(s.except, func(pattern string) bool {
		matches, _ := path.Match(pattern, life.String()) // The pattern has been checked.
		return matches
	})
}

// fights counts, by name, the objects that have been created more than once since the delete. Those with
// generated names count as one.
func (s *leakSearch) fights() map[string]int {
	counts := map[string]int{}
	for _, place := range s.recreated {
		name := s.lives[place].String()
		if prefix := s.lives[place].GetGenerateName(); prefix != "" {
			name = name[:strings.LastIndex(name, "/")+1] + prefix + "*"
		}
		counts[name]++
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 1 })
	return counts
}

// reach returns the places from which it starts, and all below them by the references that it may follow.
func reach(from []int, dependents map[int][]int, mayFollow func(owner, dependent int) bool) map[int]bool {
	reached := map[int]bool{}
	for pending := slices.Clone(from); len(pending) > 0; pending = pending[1:] {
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

// dependentsOf returns what each object owns, or what the cluster keeps for it with no owner reference.
func dependentsOf(lives []registry.Life) map[int][]int {
	byUID, services := make(map[types.UID]int, len(lives)), map[types.NamespacedName]types.UID{}
	for place, life := range lives {
		byUID[life.GetUID()] = place
		if isBuiltin(life, "Service") {
			services[types.NamespacedName{Namespace: life.GetNamespace(), Name: life.GetName()}] = life.GetUID()
		}
	}
	dependents := map[int][]int{}
	for place, life := range lives {
		var owners []types.UID
		for _, ref := range life.GetOwnerReferences() {
			owners = append(owners, ref.UID)
		}
		if isBuiltin(life, "Endpoints") {
			owners = append(owners, services[types.NamespacedName{Namespace: life.GetNamespace(), Name: life.GetName()}])
		} else if claim, provisioned := strings.CutPrefix(life.GetName(), "pvc-"); provisioned && isBuiltin(life, "PersistentVolume") {
			owners = append(owners, types.UID(claim))
		}
		for _, uid := range owners {
			if owner, known := byUID[uid]; known {
				dependents[owner] = append(dependents[owner], place)
			}
		}
	}
	return dependents
}

func isBuiltin(life registry.Life, kind string) bool {
	return !life.Kind.Custom && life.Kind.Name == kind
}

// isFixture reports whether an object belongs to the running of the cluster, of this package or of an operator.
func isFixture(life registry.Life) bool {
	return isBuiltin(life, "ServiceAccount") && life.GetName() == "default" ||
		isBuiltin(life, "ConfigMap") && life.GetName() == pods.RootCAConfigMap ||
		isBuiltin(life, "MutatingWebhookConfiguration") && life.GetName() == scriptsWebhook ||
		isBuiltin(life, "Lease") && len(life.GetOwnerReferences()) == 0 ||
		life.Kind.Group == rbacv1.GroupName && life.GetLabels()["kubernetes.io/bootstrapping"] == "rbac-defaults"
}
