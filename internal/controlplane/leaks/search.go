// Package leaks finds the objects that should have gone with an owner.
package leaks

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane/controls"
	"kinship.dev/kinship/internal/controlplane/recorder"
	"kinship.dev/kinship/internal/kube/apiservices"
	"kinship.dev/kinship/internal/kube/clusterips"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
)

// A Search finds the objects that should have been deleted with an owner. It identifies an object by its index in lives.
type Search struct {
	recorded *recorder.Lives
	// lives has every object that the cluster has ever had, in order of creation.
	lives  []recorder.Life
	except []string
	owner  int
	// beforeDelete is the number of objects that had been created before the delete.
	beforeDelete int
	// adopted has the objects that are older than the owner, and were among its descendants at some point.
	adopted map[int]bool
}

// NewSearch returns a search for what the owner leaves behind. except has patterns of Kind/namespace/name for objects that may stay.
func NewSearch(recorded *recorder.Lives, owner metav1.Object, except []string) (*Search, error) {
	for _, pattern := range except {
		if _, err := path.Match(pattern, ""); err != nil || strings.Count(pattern, "/") != 2 {
			return nil, fmt.Errorf(`the exception %q is not a pattern of Kind/namespace/name, such as %q or %q`,
				pattern, "Secret/default/backup-*", "ClusterRole//viewer")
		}
	}
	lives, err := recorded.All()
	if err != nil {
		return nil, err
	}
	s := &Search{recorded: recorded, lives: lives, except: except, beforeDelete: len(lives), adopted: map[int]bool{}}
	s.owner = slices.IndexFunc(lives, func(life recorder.Life) bool { return life.GetUID() == owner.GetUID() })
	if s.owner < 0 {
		return nil, fmt.Errorf("this cluster has never had %q with the UID %q: pass the object as Create or Get returned it",
			owner.GetName(), owner.GetUID())
	}
	if life := lives[s.owner]; life.Gone {
		s.beforeDelete = life.CreatedWhenGone
	}
	s.noteAdopted(dependentsOf(lives)) // The operator may remove their owner references after the delete.
	return s, nil
}

// Owner returns the owner as it was last seen.
func (s *Search) Owner() recorder.Life { return s.lives[s.owner] }

// isOlder reports whether an object was created before the owner. Among inherited objects only timestamps can tell, and the
// same second counts as older.
func (s *Search) isOlder(i int) bool {
	if life, owner := s.lives[i], s.Owner(); life.Inherited && owner.Inherited {
		return !life.GetCreationTimestamp().After(owner.GetCreationTimestamp().Time)
	}
	return i < s.owner
}

func (s *Search) noteAdopted(dependents map[int][]int) {
	for i := range reachable([]int{s.owner}, dependents, func(_, _ int) bool { return true }) {
		if i != s.owner && s.isOlder(i) {
			s.adopted[i] = true
		}
	}
}

// Run returns what is left now, and what has been created again and again since the delete.
func (s *Search) Run() (controls.Leaks, error) {
	lives, err := s.recorded.All()
	if err != nil {
		return controls.Leaks{}, err
	}
	s.lives = lives
	dependents := dependentsOf(lives)
	s.noteAdopted(dependents)
	allowed := s.allowedToRemain(dependents)
	var left, recreated []int
	present, ownerLeaked := map[types.UID]bool{}, map[int]bool{}
	for i, life := range lives {
		present[life.GetUID()] = !life.Gone
		if !allowed[i] && !life.Gone {
			left = append(left, i)
			for _, dependent := range dependents[i] {
				ownerLeaked[dependent] = true
			}
		}
		if !allowed[i] && i >= s.beforeDelete {
			recreated = append(recreated, i)
		}
	}
	found := controls.Leaks{Owner: s.Owner().String(), Left: []controls.Leak{}, Recreated: s.recreateLoops(recreated)}
	for _, i := range left {
		found.Left = append(found.Left, controls.Leak{
			Object: lives[i].String(), UID: lives[i].GetUID(), Terminating: lives[i].GetDeletionTimestamp() != nil,
			Reason: s.reasonFor(i, ownerLeaked[i], present),
		})
	}
	return found, nil
}

// allowedToRemain returns the objects that are not leaks: unrelated, system and excepted objects, and their descendants.
func (s *Search) allowedToRemain(dependents map[int][]int) map[int]bool {
	var roots []int
	for i, life := range s.lives {
		if i == s.owner {
			continue
		}
		unrelated := s.isOlder(i) && !s.adopted[i]
		if unrelated || IsSystemObject(life) || s.isExcepted(life) {
			roots = append(roots, i)
		}
	}
	return reachable(roots, dependents, func(owner, dependent int) bool {
		// A deleted owner is no reason for a dependent to still exist.
		outlivedOwner := s.lives[owner].Gone && !s.lives[dependent].Gone
		return dependent != s.owner && !outlivedOwner
	})
}

func (s *Search) isExcepted(life recorder.Life) bool {
	return slices.ContainsFunc(s.except, func(pattern string) bool {
		matches, _ := path.Match(pattern, life.String()) // The pattern was validated by NewSearch.
		return matches
	})
}

// recreateLoops returns the objects that have been created more than once since the delete, as a count for each name.
// Objects with the same generateName count as one.
func (s *Search) recreateLoops(recreated []int) []controls.Recreated {
	counts := map[string]int{}
	for _, i := range recreated {
		name := s.lives[i].String()
		if prefix := s.lives[i].GetGenerateName(); prefix != "" {
			name = name[:strings.LastIndex(name, "/")+1] + prefix + "*"
		}
		counts[name]++
	}
	loops := []controls.Recreated{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > 1 {
			loops = append(loops, controls.Recreated{Object: name, Times: counts[name]})
		}
	}
	return loops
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

// IsSystemObject reports whether an object is infrastructure of the cluster, or of leader election.
func IsSystemObject(life recorder.Life) bool {
	switch {
	case isBuiltin(life, "ServiceAccount"):
		return life.GetName() == "default"
	case isBuiltin(life, "ConfigMap"):
		return life.GetName() == pods.RootCAConfigMap ||
			life.GetNamespace() == metav1.NamespaceSystem && life.GetName() == apiservices.AuthenticationConfigMap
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
