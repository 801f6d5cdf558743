package deployment

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// createCurrent makes the ReplicaSet for the Deployment's template.
func (r *reconciliation) createCurrent(ctx context.Context) error {
	rs := r.draftCurrent()
	// Kubernetes would release this ReplicaSet and create another, forever.
	if !selectorOf(r.d).Matches(labels.Set(rs.Labels)) {
		r.reportFailedCreate(ctx, rs, "the Deployment's selector rules out its label "+appsv1.DefaultDeploymentUniqueLabelKey)
		return nil
	}
	created, err := client.Create(reconcile.WithGoal(ctx, 1, ""), r.client, rs)
	switch {
	case err == nil:
		r.current, r.revision = created, created.Annotations[revisionKey]
		r.recordScaling(ctx, created, 0)
		r.setProgress(corev1.ConditionTrue, reasonCreated, fmt.Sprintf("Created new replica set %q", rs.Name))
	case apierrors.IsAlreadyExists(err):
		return r.handleNameCollision(ctx, rs.Name)
	case !client.IsNamespaceClosed(err):
		r.reportFailedCreate(ctx, rs, err.Error())
	}
	return err
}

func (r *reconciliation) reportFailedCreate(ctx context.Context, rs *appsv1.ReplicaSet, cause string) {
	message := fmt.Sprintf("Failed to create new replica set %q: %s", rs.Name, cause)
	r.setProgress(corev1.ConditionFalse, reasonCreateFailed, message)
	r.events.Warning(ctx, r.d, reasonCreateFailed, "%s", message)
}

func (r *reconciliation) draftCurrent() *appsv1.ReplicaSet {
	hash := pods.TemplateHash(r.release, &r.d.Spec.Template, r.status.CollisionCount)
	hashLabel := labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: hash}
	template, selector := r.d.Spec.Template.DeepCopy(), r.d.Spec.Selector.DeepCopy()
	template.Labels = labels.Merge(template.Labels, hashLabel)
	selector.MatchLabels = labels.Merge(selector.MatchLabels, hashLabel)
	prefix := r.d.Name[:min(len(r.d.Name), validation.DNS1123SubdomainMaxLength-len(hash)-1)]
	rs := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.d.Namespace, Name: prefix + "-" + hash, Labels: template.Labels,
			OwnerReferences: []metav1.OwnerReference{adopt.ControllerRef(r.d)},
		},
		Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: *template},
	}
	r.makeLatest(rs)
	r.setSize(rs, r.roomForCurrent())
	return rs
}

// handleNameCollision increments the collision count, which changes the hash, unless the existing ReplicaSet is the
// current one or could be adopted as that. Either way it returns a conflict, so that the reconcile is retried.
func (r *reconciliation) handleNameCollision(ctx context.Context, name string) error {
	existing, err := client.Get[*appsv1.ReplicaSet](ctx, r.client, r.d.Namespace, name)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if err == nil && !r.couldBeCurrent(existing) {
		r.status.CollisionCount = ptr.To(ptr.Deref(r.status.CollisionCount, 0) + 1)
	}
	return client.Stale(client.RefTo(catalog.Of(r.d), r.d))
}

func (r *reconciliation) couldBeCurrent(rs *appsv1.ReplicaSet) bool {
	isFree := metav1.GetControllerOfNoCopy(rs) == nil && rs.DeletionTimestamp == nil
	return (isFree || metav1.IsControlledBy(rs, r.d)) && selectorOf(r.d).Matches(labels.Set(rs.Labels)) && hasTemplate(rs, r.d)
}

// refreshCurrent updates the fields that the current ReplicaSet inherits from its Deployment.
func (r *reconciliation) refreshCurrent(ctx context.Context) error {
	if r.current == nil {
		return nil
	}
	if err := r.edit(ctx, r.current, r.makeLatest); err != nil {
		return err
	}
	r.revision = r.current.Annotations[revisionKey]
	if r.condition(appsv1.DeploymentProgressing) == nil {
		r.setProgress(corev1.ConditionTrue, reasonFound, fmt.Sprintf("Found new replica set %q", r.current.Name))
	}
	return nil
}

// edit updates one of the Deployment's ReplicaSets. It tolerates a concurrent change of status, which is constant
// during a rollout. A concurrent change of spec or controller is a conflict, and the reconcile is retried.
func (r *reconciliation) edit(ctx context.Context, rs *appsv1.ReplicaSet, change func(*appsv1.ReplicaSet) bool) error {
	trial := *rs
	trial.Annotations = labels.Merge(rs.Annotations, nil)
	if !change(&trial) {
		return nil
	}
	stale := false
	edited, err := client.Edit(ctx, r.client, rs, func(live *appsv1.ReplicaSet) bool {
		stale = live.Generation != rs.Generation || !metav1.IsControlledBy(live, r.d)
		return !stale && change(live)
	})
	if stale || apierrors.IsNotFound(err) {
		return client.Stale(client.RefTo(catalog.Of(rs), rs))
	}
	if err != nil {
		return fmt.Errorf("update ReplicaSet %s: %w", rs.Name, err)
	}
	*rs = *edited
	return nil
}
