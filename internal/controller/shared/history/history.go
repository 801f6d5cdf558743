// Package history keeps the ControllerRevisions of StatefulSets and DaemonSets: one for each Pod
// template that the owner has had, numbered in the order of their last use.
package history

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// maxPrefix leaves room for a hash in a revision's name.
const maxPrefix = 223

// Keeper manages the revisions of one kind of owner.
type Keeper struct {
	client    client.Client
	revisions *reconcile.Cache[*appsv1.ControllerRevision]
	hashLabel string
}

// NewKeeper returns a keeper that puts each revision's hash in the label hashLabel. Call it before Run.
func NewKeeper(rt *reconcile.Runtime, c client.Client, hashLabel string) *Keeper {
	return &Keeper{client: c, revisions: reconcile.CacheOf[*appsv1.ControllerRevision](rt), hashLabel: hashLabel}
}

// Owner is what a keeper needs of a StatefulSet or DaemonSet.
type Owner struct {
	catalog.Object
	Selector       labels.Selector
	Template       *corev1.PodTemplateSpec
	CollisionCount *int32
	// Hash returns the hash of a new revision, which holds patch.
	Hash func(patch []byte, collisionCount int32) string
	// NeverReleases keeps the owner reference on a revision that no longer matches, but leaves it out of the history.
	NeverReleases bool
	// BreaksTies also renumbers the latest revision if a revision with another template has the same number.
	BreaksTies bool
}

// HasOrphans reports whether the selector matches a revision that has no controller.
func (k *Keeper) HasOrphans(namespace string, selector labels.Selector) bool {
	return slices.ContainsFunc(k.revisions.Uncontrolled(namespace), func(revision *appsv1.ControllerRevision) bool {
		return selector.Matches(labels.Set(revision.Labels))
	})
}

// History is an owner's revisions. They may be shared with the cache, so do not modify them.
type History struct {
	// Latest holds the owner's template, and has the highest number.
	Latest *appsv1.ControllerRevision
	// Older are the others, lowest number first.
	Older []*appsv1.ControllerRevision
	// Copies are those of Older that hold the same template as Latest.
	Copies []*appsv1.ControllerRevision
	// CollisionCount is the owner's count, plus one for each name collision that Record met.
	CollisionCount int32
}

// Record adopts and releases revisions, and makes the owner's template the latest revision. It creates a revision, or
// renumbers the one that already holds the template.
func (k *Keeper) Record(ctx context.Context, owner Owner) (History, error) {
	terms := adopt.Terms[*appsv1.ControllerRevision]{Selector: owner.Selector}
	if owner.NeverReleases {
		terms.Skip = func(revision *appsv1.ControllerRevision) bool { return !terms.Match(revision) }
	}
	all, err := adopt.Claim(ctx, k.client, k.revisions, owner.Object, terms)
	if err != nil {
		return History{}, fmt.Errorf("claim revisions: %w", err)
	}
	slices.SortFunc(all, func(a, b *appsv1.ControllerRevision) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	patch, err := Encode(owner.Template)
	if err != nil {
		return History{}, fmt.Errorf("encode the template: %w", err)
	}
	history := History{Older: all, CollisionCount: ptr.Deref(owner.CollisionCount, 0)}
	next := int64(1)
	if len(all) > 0 {
		next = all[len(all)-1].Revision + 1
	}
	same := holding(all, patch, owner.Template)
	if len(same) == 0 {
		history.Latest, err = k.create(ctx, owner, patch, next, &history.CollisionCount)
		return history, err
	}
	latest := same[len(same)-1]
	history.Latest, history.Copies = latest, same[:len(same)-1]
	tied := owner.BreaksTies && slices.ContainsFunc(all, func(other *appsv1.ControllerRevision) bool {
		return other.Revision == latest.Revision && !slices.Contains(same, other)
	})
	if tied || latest.Revision != next-1 {
		history.Latest, err = client.Edit(ctx, k.client, latest, func(live *appsv1.ControllerRevision) bool {
			live.Revision = next
			return true
		})
		if err != nil {
			return History{}, fmt.Errorf("renumber revision %s: %w", latest.Name, err)
		}
	}
	history.Older = slices.DeleteFunc(all, func(revision *appsv1.ControllerRevision) bool { return revision == latest })
	return history, nil
}

func (k *Keeper) create(
	ctx context.Context, owner Owner, patch []byte, number int64, collisions *int32,
) (*appsv1.ControllerRevision, error) {
	prefix := owner.GetName()[:min(len(owner.GetName()), maxPrefix)]
	ctx = reconcile.WithGoal(ctx, 1, "")
	for ; ; *collisions++ {
		hash := owner.Hash(patch, *collisions)
		name := prefix + "-" + hash
		revision, err := client.Create(ctx, k.client, &appsv1.ControllerRevision{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: owner.GetNamespace(), Name: name,
				Labels: labels.Merge(owner.Template.Labels, labels.Set{k.hashLabel: hash}),
				// kubectl finds the change-cause here.
				Annotations:     maps.Clone(owner.GetAnnotations()),
				OwnerReferences: []metav1.OwnerReference{adopt.ControllerRef(owner.Object)},
			},
			Data: runtime.RawExtension{Raw: patch}, Revision: number,
		})
		if apierrors.IsAlreadyExists(err) {
			// Reuse it if it holds the template, even if it belongs to an earlier owner of the same name.
			revision, err = client.Get[*appsv1.ControllerRevision](ctx, k.client, owner.GetNamespace(), name)
			if apierrors.IsNotFound(err) {
				return nil, client.Stale(client.RefTo(catalog.Of(owner.Object), owner))
			}
			if err == nil && !holds(revision, owner.Template) {
				continue
			}
		}
		if err != nil {
			return nil, fmt.Errorf("create revision %s: %w", name, err)
		}
		return revision, nil
	}
}

// Delete deletes revisions.
func (k *Keeper) Delete(ctx context.Context, revisions []*appsv1.ControllerRevision) error {
	for _, revision := range revisions {
		if revision.DeletionTimestamp != nil {
			continue
		}
		if err := client.Delete(ctx, k.client, revision, metav1.DeleteOptions{}); err != nil {
			return fmt.Errorf("delete revision %s: %w", revision.Name, err)
		}
	}
	return nil
}

// Unused returns the older revisions that inUse rejects, lowest number first.
func (h History) Unused(inUse func(*appsv1.ControllerRevision) bool) []*appsv1.ControllerRevision {
	return slices.DeleteFunc(slices.Clone(h.Older), inUse)
}

// Excess returns how far count exceeds a revisionHistoryLimit.
func Excess(count int, limit *int32) int {
	if limit == nil || *limit < 0 {
		return 0
	}
	return max(count-int(*limit), 0)
}
