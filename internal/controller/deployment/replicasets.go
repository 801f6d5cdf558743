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
func (t *turn) createCurrent(ctx context.Context) error {
	rs := t.draftCurrent()
	// Kubernetes would release it and make another, without end.
	if !selectorOf(t.d).Matches(labels.Set(rs.Labels)) {
		t.reportFailedCreate(ctx, rs, "the Deployment's selector rules out its label "+appsv1.DefaultDeploymentUniqueLabelKey)
		return nil
	}
	created, err := client.Create(reconcile.WithGoal(ctx, 1, ""), t.client, rs)
	switch {
	case err == nil:
		t.current, t.revision = created, created.Annotations[revisionKey]
		t.announceSize(ctx, created, 0)
		t.setProgress(corev1.ConditionTrue, reasonCreated, fmt.Sprintf("Created new replica set %q", rs.Name))
	case apierrors.IsAlreadyExists(err):
		return t.avoidNamesake(ctx, rs.Name)
	case !client.IsNamespaceClosed(err):
		t.reportFailedCreate(ctx, rs, err.Error())
	}
	return err
}

func (t *turn) reportFailedCreate(ctx context.Context, rs *appsv1.ReplicaSet, cause string) {
	message := fmt.Sprintf("Failed to create new replica set %q: %s", rs.Name, cause)
	t.setProgress(corev1.ConditionFalse, reasonCreateFailed, message)
	t.events.Warning(ctx, t.d, reasonCreateFailed, "%s", message)
}

func (t *turn) draftCurrent() *appsv1.ReplicaSet {
	hash := pods.TemplateHash(&t.d.Spec.Template, t.status.CollisionCount)
	hashLabel := labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: hash}
	template, selector := t.d.Spec.Template.DeepCopy(), t.d.Spec.Selector.DeepCopy()
	template.Labels = labels.Merge(template.Labels, hashLabel)
	selector.MatchLabels = labels.Merge(selector.MatchLabels, hashLabel)
	prefix := t.d.Name[:min(len(t.d.Name), validation.DNS1123SubdomainMaxLength-len(hash)-1)]
	rs := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: t.d.Namespace, Name: prefix + "-" + hash, Labels: template.Labels,
			OwnerReferences: []metav1.OwnerReference{adopt.ControllerRef(t.d)},
		},
		Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: *template},
	}
	t.makeLatest(rs)
	t.setSize(rs, t.roomForCurrent())
	return rs
}

// avoidNamesake changes the hash, unless the ReplicaSet that has the name turns out to be the
// current one, or could be adopted as that. Either way the turn must start again.
func (t *turn) avoidNamesake(ctx context.Context, name string) error {
	namesake, err := client.Get[*appsv1.ReplicaSet](ctx, t.client, t.d.Namespace, name)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if err == nil && !t.couldBeCurrent(namesake) {
		t.status.CollisionCount = ptr.To(ptr.Deref(t.status.CollisionCount, 0) + 1)
	}
	return client.Stale(client.RefTo(catalog.Of(t.d), t.d))
}

func (t *turn) couldBeCurrent(rs *appsv1.ReplicaSet) bool {
	isFree := metav1.GetControllerOfNoCopy(rs) == nil && rs.DeletionTimestamp == nil
	return (isFree || metav1.IsControlledBy(rs, t.d)) && selectorOf(t.d).Matches(labels.Set(rs.Labels)) && hasTemplate(rs, t.d)
}

// refreshCurrent brings up to date what the current ReplicaSet takes from its Deployment.
func (t *turn) refreshCurrent(ctx context.Context) error {
	if t.current == nil {
		return nil
	}
	if err := t.edit(ctx, t.current, t.makeLatest); err != nil {
		return err
	}
	t.revision = t.current.Annotations[revisionKey]
	if t.condition(appsv1.DeploymentProgressing) == nil {
		t.setProgress(corev1.ConditionTrue, reasonFound, fmt.Sprintf("Found new replica set %q", t.current.Name))
	}
	return nil
}

// edit changes one of the family. Its status may have moved since the turn began, as it does all
// through a rollout; a change to its spec or its controller makes the turn start again.
func (t *turn) edit(ctx context.Context, rs *appsv1.ReplicaSet, change func(*appsv1.ReplicaSet) bool) error {
	trial := *rs
	trial.Annotations = labels.Merge(rs.Annotations, nil)
	if !change(&trial) {
		return nil
	}
	stale := false
	edited, err := client.Edit(ctx, t.client, rs, func(live *appsv1.ReplicaSet) bool {
		stale = live.Generation != rs.Generation || !metav1.IsControlledBy(live, t.d)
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
