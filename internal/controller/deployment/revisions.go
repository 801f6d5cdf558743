package deployment

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	revisionKey = "deployment.kubernetes.io/revision"
	// historyKey lists a ReplicaSet's earlier revision numbers, in at most maxHistoryLength bytes.
	historyKey       = "deployment.kubernetes.io/revision-history"
	maxHistoryLength = 2000
)

// isBookkeeping reports whether an annotation stays on its object. The others pass from a
// Deployment to its current ReplicaSet, and back in a rollback.
func isBookkeeping(key string) bool {
	switch key {
	case revisionKey, historyKey, desiredReplicasKey, maxReplicasKey, corev1.LastAppliedConfigAnnotation, appsv1.DeprecatedRollbackTo:
		return true
	}
	return false
}

// annotate reports whether it changed anything.
func annotate(meta *metav1.ObjectMeta, key, value string) bool {
	before, ok := meta.Annotations[key]
	metav1.SetMetaDataAnnotation(meta, key, value)
	return !ok || before != value
}

func copyAnnotations(to, from *metav1.ObjectMeta) (changed bool) {
	for key, value := range from.Annotations {
		if !isBookkeeping(key) && annotate(to, key, value) {
			changed = true
		}
	}
	return changed
}

// numberIn parses an annotation as a count. It returns 0 and false if the annotation is missing or invalid.
func numberIn(rs *appsv1.ReplicaSet, key string) (int, bool) {
	n, err := strconv.Atoi(rs.Annotations[key])
	if err != nil || n < 0 {
		return 0, false
	}
	return n, true
}

func revisionOf(rs *appsv1.ReplicaSet) int {
	revision, _ := numberIn(rs, revisionKey)
	return revision
}

func byRevision(a, b *appsv1.ReplicaSet) int { return cmp.Compare(revisionOf(a), revisionOf(b)) }

// makeLatest gives the current ReplicaSet the highest revision, and copies the Deployment's annotations and
// minReadySeconds, which need no rollout. It reports whether it changed anything.
func (r *reconciliation) makeLatest(rs *appsv1.ReplicaSet) bool {
	changed := copyAnnotations(&rs.ObjectMeta, &r.d.ObjectMeta) || rs.Spec.MinReadySeconds != r.d.Spec.MinReadySeconds
	rs.Spec.MinReadySeconds = r.d.Spec.MinReadySeconds
	next := 1
	if len(r.old) > 0 {
		next += revisionOf(slices.MaxFunc(r.old, byRevision))
	}
	if revisionOf(rs) >= next {
		return changed
	}
	if former, ok := rs.Annotations[revisionKey]; ok {
		annotate(&rs.ObjectMeta, historyKey, extendHistory(rs.Annotations[historyKey], former))
	}
	annotate(&rs.ObjectMeta, revisionKey, strconv.Itoa(next))
	return true
}

func extendHistory(history, revision string) string {
	history = strings.TrimPrefix(history+","+revision, ",")
	for len(history) > maxHistoryLength {
		_, history, _ = strings.Cut(history, ",")
	}
	return history
}

// pruneHistory deletes the earliest revisions beyond the limit, but none that still has Pods.
func (r *reconciliation) pruneHistory(ctx context.Context) error {
	kept := slices.DeleteFunc(slices.Clone(r.old), func(rs *appsv1.ReplicaSet) bool { return rs.DeletionTimestamp != nil })
	slices.SortStableFunc(kept, byRevision)
	excess := len(kept) - int(ptr.Deref(r.d.Spec.RevisionHistoryLimit, math.MaxInt32))
	for _, rs := range kept[:max(excess, 0)] {
		if !isEmpty(rs) {
			continue
		}
		if err := client.Delete(ctx, r.client, rs, metav1.DeleteOptions{}); err != nil {
			return fmt.Errorf("delete ReplicaSet %s: %w", rs.Name, err)
		}
	}
	return nil
}

// rollbackTarget reads the annotation by which old clients ask for a rollback; 0 is the last
// revision. kubectl rollout undo writes the template itself, and needs none of this.
func rollbackTarget(d *appsv1.Deployment) (revision int, asked bool) {
	text, ok := d.Annotations[appsv1.DeprecatedRollbackTo]
	if !ok {
		return 0, false
	}
	revision, err := strconv.Atoi(text)
	return revision, err == nil
}

func (r *reconciliation) rollBack(ctx context.Context, revision int) error {
	if r.current == nil {
		if err := r.createCurrent(ctx); err != nil {
			return err
		}
	}
	if revision == 0 && len(r.old) > 0 {
		revision = revisionOf(slices.MaxFunc(r.old, byRevision))
	}
	all := r.all()
	found := slices.IndexFunc(all, func(rs *appsv1.ReplicaSet) bool { return revisionOf(rs) == revision })
	d := r.d.DeepCopy()
	delete(d.Annotations, appsv1.DeprecatedRollbackTo)
	eventType, reason, message := corev1.EventTypeWarning, "DeploymentRollbackRevisionNotFound", ""
	switch {
	case revision == 0:
		message = "Unable to find last revision."
	case found < 0:
		message = "Unable to find the revision to rollback to."
	case hasTemplate(all[found], d):
		reason = "DeploymentRollbackTemplateUnchanged"
		message = fmt.Sprintf("The rollback revision contains the same template as current deployment %q", d.Name)
	default:
		d.Spec.Template = *withoutHash(all[found].Spec.Template)
		maps.DeleteFunc(d.Annotations, func(key, _ string) bool { return !isBookkeeping(key) })
		copyAnnotations(&d.ObjectMeta, &all[found].ObjectMeta)
		eventType, reason = corev1.EventTypeNormal, "DeploymentRollback"
		message = fmt.Sprintf("Rolled back deployment %q to revision %d", d.Name, revision)
	}
	if _, err := client.Update(ctx, r.client, d); err != nil {
		return client.IgnoreNotFound(err)
	}
	r.events.Record(ctx, reconcile.Involved(d), eventType, reason, message)
	return nil
}
