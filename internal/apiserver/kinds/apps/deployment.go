package apps

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

const defaultProgressDeadlineSeconds = 600

func deploymentRules(rel release.Release) *rules.Bound {
	template := func(d *appsv1.Deployment) *corev1.PodTemplateSpec { return &d.Spec.Template }
	return rules.For[*appsv1.Deployment]{
		AnyPrefixOnUpdate: true,
		Parse:             func(d *appsv1.Deployment) error { _, err := rollbackRevision(d); return err },
		Default:           func(d *appsv1.Deployment) { defaultDeployment(rel, d) },
		Gated: rules.Gated(rel, func(gates *rules.Gates, d *appsv1.Deployment) {
			podspec.DropGated(gates, &d.Spec.Template.Spec)
			rules.Drop(gates, terminatingReplicasGate, &d.Status.TerminatingReplicas)
		}),
		Validate: check.ObjectIn(rel, validateDeployment),
		ValidateUpdate: check.ChangeIn(rel, func(at check.At, d, old *appsv1.Deployment) {
			check.Immutable(at.Child("spec", "selector"), d.Spec.Selector, old.Spec.Selector)
		}),
		Warn: podspec.WarnController("spec.template", template),
		// Annotations count, since the controller copies them to its ReplicaSets.
		Changed: func(d, old *appsv1.Deployment) bool {
			return !maps.Equal(d.Annotations, old.Annotations) || rules.SpecChanged(d, old)
		},
		Parts: map[string]rules.Part[*appsv1.Deployment]{"status": {
			Prepare:  func(d, old *appsv1.Deployment) { d.Labels = old.Labels },
			Validate: check.ChangeIn(rel, validateDeploymentStatus),
		}},
		Scale: &rules.Scale[*appsv1.Deployment]{
			Get: func(d *appsv1.Deployment) (int32, int32, string) {
				return *d.Spec.Replicas, d.Status.Replicas, selectorText(d.Spec.Selector)
			},
			Set: func(d *appsv1.Deployment, wanted int32) { d.Spec.Replicas = &wanted },
		},
		Columns: podspec.WideColumns(template, func(d *appsv1.Deployment) *metav1.LabelSelector { return d.Spec.Selector },
			rules.NameColumn[*appsv1.Deployment](),
			rules.Text("Ready", "How many of the wanted Pods are ready.", func(d *appsv1.Deployment) string {
				return fmt.Sprintf("%d/%d", d.Status.ReadyReplicas, *d.Spec.Replicas)
			}),
			rules.Number("Up-to-date", "How many Pods have the current template.", func(d *appsv1.Deployment) int64 {
				return int64(d.Status.UpdatedReplicas)
			}).Typed("string"),
			rules.Number("Available", "How many Pods have been ready for long enough.", func(d *appsv1.Deployment) int64 {
				return int64(d.Status.AvailableReplicas)
			}).Typed("string"),
			rules.AgeColumn[*appsv1.Deployment](),
		),
	}.Bind()
}

func defaultDeployment(rel release.Release, d *appsv1.Deployment) {
	spec := &d.Spec
	podspec.Default(rel, &spec.Template.Spec)
	podspec.FillPointer(&spec.Replicas, 1)
	podspec.FillPointer(&spec.RevisionHistoryLimit, defaultRevisionHistory)
	podspec.FillPointer(&spec.ProgressDeadlineSeconds, defaultProgressDeadlineSeconds)
	podspec.Fill(&spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		podspec.FillPointer(&spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
		podspec.FillPointer(&spec.Strategy.RollingUpdate.MaxUnavailable, intstr.FromString("25%"))
		podspec.FillPointer(&spec.Strategy.RollingUpdate.MaxSurge, intstr.FromString("25%"))
	}
}

// rollbackRevision returns 0 if the Deployment has no rollback annotation.
func rollbackRevision(d *appsv1.Deployment) (int64, error) {
	text := d.Annotations[appsv1.DeprecatedRollbackTo]
	revision, err := strconv.ParseInt(cmp.Or(text, "0"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("failed to parse annotation[%s]=%s as int64: %w", appsv1.DeprecatedRollbackTo, text, err)
	}
	return revision, nil
}

// validateRollback checks the deprecated rollback annotation, which Kubernetes validates as part of the spec.
func validateRollback(at check.At, d *appsv1.Deployment) {
	if revision, err := rollbackRevision(d); err == nil {
		check.NonNegative(at.Child("spec", "rollback", "version"), revision)
	} else {
		key := appsv1.DeprecatedRollbackTo
		at.Child("metadata", "annotations").Key(key).Invalid(d.Annotations[key], "must be an integer")
	}
}

func validateDeployment(at check.At, d *appsv1.Deployment) {
	validateRollback(at, d)
	at, spec := at.Child("spec"), &d.Spec
	check.NonNegativeIfSet(at.Child("replicas"), spec.Replicas)
	validateReplicated(at, spec.Selector, &spec.Template)
	validateDeploymentStrategy(at.Child("strategy"), spec.Strategy)
	check.NonNegative(at.Child("minReadySeconds"), spec.MinReadySeconds)
	check.NonNegativeIfSet(at.Child("revisionHistoryLimit"), spec.RevisionHistoryLimit)
	check.NonNegativeIfSet(at.Child("progressDeadlineSeconds"), spec.ProgressDeadlineSeconds)
	if deadline := spec.ProgressDeadlineSeconds; deadline != nil && *deadline <= spec.MinReadySeconds {
		at.Child("progressDeadlineSeconds").Invalid(*deadline, "must be greater than minReadySeconds")
	}
}

func validateDeploymentStrategy(at check.At, strategy appsv1.DeploymentStrategy) {
	switch rolling := at.Child("rollingUpdate"); strategy.Type {
	case appsv1.RecreateDeploymentStrategyType:
		if strategy.RollingUpdate != nil {
			rolling.Forbidden("may not be specified when strategy `type` is 'Recreate'")
		}
	case appsv1.RollingUpdateDeploymentStrategyType:
		unavailable := validateShare(rolling.Child("maxUnavailable"), strategy.RollingUpdate.MaxUnavailable)
		surge := validateAmount(rolling.Child("maxSurge"), strategy.RollingUpdate.MaxSurge)
		if unavailable == 0 && surge == 0 {
			rolling.Child("maxUnavailable").Invalid(strategy.RollingUpdate.MaxUnavailable, "may not be 0 when `maxSurge` is 0")
		}
	default:
		check.Unsupported(at, strategy, appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType)
	}
}

func validateDeploymentStatus(at check.At, d, old *appsv1.Deployment) {
	at, status := at.Child("status"), &d.Status
	check.NonNegative(at.Child("observedGeneration"), status.ObservedGeneration)
	check.NonNegative(at.Child("unavailableReplicas"), status.UnavailableReplicas)
	check.NonNegativeIfSet(at.Child("terminatingReplicas"), status.TerminatingReplicas)
	podspec.ValidateReplicaCounts(at, status.Replicas, status.ReadyReplicas, status.AvailableReplicas,
		podspec.Count{Name: "updatedReplicas", Value: status.UpdatedReplicas})
	validateCollisions(at, status.CollisionCount, old.Status.CollisionCount)
}
