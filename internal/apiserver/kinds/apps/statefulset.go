package apps

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/claimspec"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

func statefulSetRules(rel release.Release) *rules.Bound {
	names, images := podspec.ContainerColumns(func(set *appsv1.StatefulSet) *corev1.PodTemplateSpec { return &set.Spec.Template })
	return rules.For[*appsv1.StatefulSet]{
		AnyPrefixOnUpdate: true,
		Name:              apivalidation.NameIsDNSLabel,
		Default:           func(set *appsv1.StatefulSet) { defaultStatefulSet(rel, set) },
		Gated:             rules.Gated(rel, dropGatedFromStatefulSet),
		Restore:           setClaimKinds,
		Validate:          check.ObjectIn(rel, validateStatefulSet),
		ValidateCreate:    check.ObjectIn(rel, validateFixedFields),
		ValidateUpdate:    check.ChangeIn(rel, validateStatefulSetUpdate),
		Warn:              warnStatefulSet,
		Changed:           rules.SpecChanged[*appsv1.StatefulSet],
		Parts:             map[string]rules.Part[*appsv1.StatefulSet]{"status": {Validate: check.ChangeIn(rel, validateStatefulSetStatus)}},
		Scale: &rules.Scale[*appsv1.StatefulSet]{
			Get: func(set *appsv1.StatefulSet) (int32, int32, string) {
				return *set.Spec.Replicas, set.Status.Replicas, selectorText(set.Spec.Selector)
			},
			Set: func(set *appsv1.StatefulSet, wanted int32) { set.Spec.Replicas = &wanted },
		},
		Columns: []rules.Column[*appsv1.StatefulSet]{
			rules.NameColumn[*appsv1.StatefulSet](),
			rules.Text("Ready", "How many of the wanted Pods are ready.", func(set *appsv1.StatefulSet) string {
				return fmt.Sprintf("%d/%d", set.Status.ReadyReplicas, *set.Spec.Replicas)
			}),
			rules.AgeColumn[*appsv1.StatefulSet](), names.Wide(), images.Wide(),
		},
	}.Bind()
}

const maxUnavailableGate = "MaxUnavailableStatefulSet"

func dropGatedFromStatefulSet(gates *rules.Gates, set *appsv1.StatefulSet) {
	podspec.DropGated(gates, &set.Spec.Template.Spec)
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		rules.Drop(gates, maxUnavailableGate, &rolling.MaxUnavailable)
	}
}

func defaultStatefulSet(rel release.Release, set *appsv1.StatefulSet) {
	spec := &set.Spec
	podspec.Default(rel, &spec.Template.Spec)
	podspec.FillPointer(&spec.Replicas, 1)
	podspec.FillPointer(&spec.RevisionHistoryLimit, defaultRevisionHistory)
	podspec.Fill(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	strategy := &spec.UpdateStrategy
	if strategy.Type == "" {
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		podspec.FillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate != nil {
		podspec.FillPointer(&strategy.RollingUpdate.Partition, 0)
		if rel.Enabled(maxUnavailableGate) {
			podspec.FillPointer(&strategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
		}
	}
	podspec.FillPointer(&spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	podspec.Fill(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	podspec.Fill(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	for i := range spec.VolumeClaimTemplates {
		claim := &spec.VolumeClaimTemplates[i]
		claimspec.Default(&claim.Spec)
		podspec.Fill(&claim.Status.Phase, corev1.ClaimPending)
	}
	setClaimKinds(set)
}

func setClaimKinds(set *appsv1.StatefulSet) {
	set.Spec.VolumeClaimTemplates = slices.Clone(set.Spec.VolumeClaimTemplates)
	for i := range set.Spec.VolumeClaimTemplates {
		set.Spec.VolumeClaimTemplates[i].TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
	}
}

func validateStatefulSet(at check.At, set *appsv1.StatefulSet) {
	at, spec := at.Child("spec"), &set.Spec
	if policy := spec.PodManagementPolicy; policy != appsv1.OrderedReadyPodManagement && policy != appsv1.ParallelPodManagement {
		at.Child("podManagementPolicy").Invalid(policy, "must be 'OrderedReady' or 'Parallel'")
	}
	validateStatefulStrategy(at.Child("updateStrategy"), spec.UpdateStrategy)
	validateRetention := func(when string, policy appsv1.PersistentVolumeClaimRetentionPolicyType) {
		check.OneOf(at.Child("persistentVolumeClaimRetentionPolicy", when), policy,
			appsv1.RetainPersistentVolumeClaimRetentionPolicyType, appsv1.DeletePersistentVolumeClaimRetentionPolicyType)
	}
	validateRetention("whenDeleted", spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted)
	validateRetention("whenScaled", spec.PersistentVolumeClaimRetentionPolicy.WhenScaled)
	check.NonNegativeIfSet(at.Child("replicas"), spec.Replicas)
	check.NonNegative(at.Child("minReadySeconds"), spec.MinReadySeconds)
	if spec.Ordinals != nil {
		check.NonNegative(at.Child("ordinals.start"), spec.Ordinals.Start)
	}
	validateSelector(at, spec.Selector, "statefulset")
	if selector, err := metav1.LabelSelectorAsSelector(spec.Selector); err != nil {
		at.Child("selector").Invalid(spec.Selector, "")
	} else {
		podspec.ValidateSelects(at.Child("template"), selector, &spec.Template)
		podspec.ValidateTemplate(at.Child("template"), templateWithClaims(spec))
	}
	podspec.ValidateLongRunning(at.Child("template"), &spec.Template.Spec, "StatefulSet")
}

// templateWithClaims returns the template with the volumes that its Pods will have.
func templateWithClaims(spec *appsv1.StatefulSetSpec) *corev1.PodTemplateSpec {
	template := spec.Template
	template.Spec.Volumes = nil
	template.Spec.Hostname, template.Spec.Subdomain = "", "" // The controller replaces them.
	var claimed check.Seen[string]
	for i := range spec.VolumeClaimTemplates {
		if name := spec.VolumeClaimTemplates[i].Name; !claimed.Repeats(name) {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
			template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		}
	}
	own := slices.DeleteFunc(slices.Clone(spec.Template.Spec.Volumes), func(v corev1.Volume) bool { return claimed.Has(v.Name) })
	template.Spec.Volumes = append(template.Spec.Volumes, own...)
	return &template
}

func validateStatefulStrategy(at check.At, strategy appsv1.StatefulSetUpdateStrategy) {
	switch rolling := at.Child("rollingUpdate"); {
	case strategy.Type != appsv1.RollingUpdateStatefulSetStrategyType && strategy.Type != appsv1.OnDeleteStatefulSetStrategyType:
		at.Invalid(strategy, "must be 'RollingUpdate' or 'OnDelete'")
	case strategy.RollingUpdate == nil:
	case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		rolling.Invalid(strategy.RollingUpdate, "only allowed for updateStrategy 'RollingUpdate'")
	default:
		check.NonNegativeIfSet(rolling.Child("partition"), strategy.RollingUpdate.Partition)
		if amount := strategy.RollingUpdate.MaxUnavailable; amount != nil && validateShare(rolling.Child("maxUnavailable"), amount) == 0 {
			rolling.Child("maxUnavailable").Invalid(amount, "cannot be 0")
		}
	}
}

// validateFixedFields checks the immutable fields, which need validating only on create.
func validateFixedFields(at check.At, set *appsv1.StatefulSet) {
	if set.Spec.ServiceName != "" {
		at.Child("spec", "serviceName").DNSLabel(set.Spec.ServiceName)
	}
	for i := range set.Spec.VolumeClaimTemplates {
		claimspec.Validate(at.Child("spec", "volumeClaimTemplates").Index(i).Child("spec"), &set.Spec.VolumeClaimTemplates[i].Spec)
	}
}

func validateStatefulSetUpdate(at check.At, set, old *appsv1.StatefulSet) {
	spec, was := &set.Spec, &old.Spec
	if at := at.Child("spec"); at.Release().AtLeast(37) {
		check.Immutable(at.Child("selector"), spec.Selector, was.Selector)
		check.Immutable(at.Child("volumeClaimTemplates"), spec.VolumeClaimTemplates, was.VolumeClaimTemplates)
		check.Immutable(at.Child("serviceName"), spec.ServiceName, was.ServiceName)
		check.Immutable(at.Child("podManagementPolicy"), spec.PodManagementPolicy, was.PodManagementPolicy)
		return
	}
	if spec.ServiceName != was.ServiceName || spec.PodManagementPolicy != was.PodManagementPolicy ||
		!equality.Semantic.DeepEqual(spec.Selector, was.Selector) ||
		!equality.Semantic.DeepEqual(spec.VolumeClaimTemplates, was.VolumeClaimTemplates) {
		at.Child("spec").Forbidden("updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', " +
			"'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
	}
}

func warnStatefulSet(set, old *appsv1.StatefulSet) []string {
	var warnings []string
	if old == nil || set.Generation != old.Generation {
		warnings = podspec.WarnTemplate("spec.template", &set.Spec.Template)
	}
	claimPath := "spec.volumeClaimTemplates[%d]"
	if old != nil {
		claimPath += ".Spec" // Kubernetes capitalizes it on update.
	}
	for i := range set.Spec.VolumeClaimTemplates {
		warnings = append(warnings, podspec.WarnClaim(fmt.Sprintf(claimPath, i), &set.Spec.VolumeClaimTemplates[i].Spec)...)
	}
	if *set.Spec.RevisionHistoryLimit < 0 {
		warnings = append(warnings, "spec.revisionHistoryLimit: a negative value retains all historical revisions; a value >= 0 is recommended")
	}
	return warnings
}

func validateStatefulSetStatus(at check.At, set, old *appsv1.StatefulSet) {
	at, status := at.Child("status"), &set.Status
	check.NonNegative(at.Child("observedGeneration"), status.ObservedGeneration)
	podspec.ValidateReplicaCounts(at, status.Replicas, status.ReadyReplicas, status.AvailableReplicas,
		podspec.Count{Name: "currentReplicas", Value: status.CurrentReplicas},
		podspec.Count{Name: "updatedReplicas", Value: status.UpdatedReplicas})
	validateCollisions(at, status.CollisionCount, old.Status.CollisionCount)
}
