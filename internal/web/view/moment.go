package view

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tree"
	"kinship.dev/kinship/internal/analysis/usage"
)

// Moment is a snapshot plus cached readiness and plans. It is safe for concurrent use.
type Moment struct {
	*snapshot.Snapshot
	readiness map[types.UID]tree.Readiness
	// KubectlFlags select the cluster in suggested commands.
	KubectlFlags []string

	mu sync.Mutex
	// planned has the plans for the target that was last asked about.
	planned *policyPlans
}

// NewMoment returns the Moment of a snapshot. It reuses the readiness of unchanged objects from before, which may be nil.
func NewMoment(snap *snapshot.Snapshot, before *Moment, kubectlFlags []string) *Moment {
	m := &Moment{Snapshot: snap, readiness: make(map[types.UID]tree.Readiness, len(snap.Objects())), KubectlFlags: kubectlFlags}
	for _, obj := range snap.Objects() {
		if before != nil {
			if old := before.Get(obj.UID); old != nil && old.ResourceVersion == obj.ResourceVersion {
				m.readiness[obj.UID] = before.readiness[obj.UID]
				continue
			}
		}
		m.readiness[obj.UID] = tree.ReadinessOf(obj)
	}
	return m
}

func (m *Moment) readinessOf(obj *snapshot.Object) tree.Readiness { return m.readiness[obj.UID] }

// NodeOf returns an object as it is drawn.
func (m *Moment) NodeOf(obj *snapshot.Object) Node { return nodeOf(obj, m.readinessOf(obj)) }

// families returns the scene of some objects, all their dependents, and all the owners of any of those.
func (m *Moment) families(objects []*snapshot.Object) *Scene {
	if len(objects) == 0 {
		return newScene()
	}
	return fromTree(tree.Build(m.Snapshot, tree.Options{Targets: objects, Readiness: m.readinessOf}))
}

// addUsers draws the objects that need one in the scene, without the Pods of the workloads among them. It returns their IDs.
func (m *Moment) addUsers(s *Scene, used *snapshot.Object, users []*snapshot.Object) (ids []string) {
	uses := make([]usage.Use, len(users))
	for i, user := range users {
		uses[i].User = user
	}
	for _, use := range usage.Outermost(m.Snapshot, uses) {
		s.add(m.NodeOf(use.User))
		ids = append(ids, string(use.User.UID))
		s.edges = append(s.edges, Edge{From: string(use.User.UID), To: string(used.UID), Relation: Needs})
	}
	return ids
}

// inScope returns the objects in a namespace and the Namespace itself, or for "" all. Events are left out.
func (m *Moment) inScope(namespace string) []*snapshot.Object {
	objects := m.Objects()
	if namespace != "" {
		objects = m.InNamespace(namespace)
		if own := m.Find(snapshot.Namespace, "", namespace); own != nil {
			objects = append(objects, own)
		}
	}
	kept := make([]*snapshot.Object, 0, len(objects))
	for _, obj := range objects {
		if !obj.Is(snapshot.Event) {
			kept = append(kept, obj)
		}
	}
	return kept
}
