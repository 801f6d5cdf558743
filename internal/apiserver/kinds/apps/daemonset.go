package apps

import (
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

func daemonSetRules(rel release.Release) *rules.Bound {
	template := func(ds *appsv1.DaemonSet) *corev1.PodTemplateSpec { return &ds.Spec.Template }
	count := func(name, which string, of func(*appsv1.DaemonSetStatus) int32) rules.Column[*appsv1.DaemonSet] {
		return rules.Number(name, "How many nodes "+which+".", func(ds *appsv1.DaemonSet) int64 { return int64(of(&ds.Status)) })
	}
	return rules.For[*appsv1.DaemonSet]{
		AnyPrefixOnUpdate: true,
		Parse:             parseTemplateGeneration,
		Default:           func(ds *appsv1.DaemonSet) { defaultDaemonSet(rel, ds) },
		Gated:             podspec.GatedTemplate(rel, template),
		PrepareCreate:     func(ds *appsv1.DaemonSet, _ time.Time) { setTemplateGeneration(ds, max(templateGeneration(ds), 1)) },
		PrepareUpdate:     countTemplateChange,
		Validate:          check.ObjectIn(rel, validateDaemonSet),
		ValidateUpdate: check.ChangeIn(rel, func(at check.At, ds, old *appsv1.DaemonSet) {
			check.Immutable(at.Child("spec", "selector"), ds.Spec.Selector, old.Spec.Selector)
		}),
		Warn:    podspec.WarnOnChange("spec.template", template),
		Changed: rules.SpecChanged[*appsv1.DaemonSet],
		Parts: map[string]rules.Part[*appsv1.DaemonSet]{"status": {
			Prepare:  func(ds, old *appsv1.DaemonSet) { setTemplateGeneration(ds, templateGeneration(old)) },
			Validate: check.ChangeIn(rel, validateDaemonSetStatus),
		}},
		Columns: podspec.WideColumns(template, func(ds *appsv1.DaemonSet) *metav1.LabelSelector { return ds.Spec.Selector },
			rules.NameColumn[*appsv1.DaemonSet](),
			count("Desired", "should run the Pod", func(s *appsv1.DaemonSetStatus) int32 { return s.DesiredNumberScheduled }),
			count("Current", "run the Pod", func(s *appsv1.DaemonSetStatus) int32 { return s.CurrentNumberScheduled }),
			count("Ready", "have it ready", func(s *appsv1.DaemonSetStatus) int32 { return s.NumberReady }),
			count("Up-to-date", "have the current template", func(s *appsv1.DaemonSetStatus) int32 { return s.UpdatedNumberScheduled }),
			count("Available", "have had it ready for long enough", func(s *appsv1.DaemonSetStatus) int32 { return s.NumberAvailable }),
			rules.Text("Node Selector", "The labels that a node needs.", func(ds *appsv1.DaemonSet) string {
				return labels.FormatLabels(ds.Spec.Template.Spec.NodeSelector)
			}),
			rules.AgeColumn[*appsv1.DaemonSet](),
		),
	}.Bind()
}

func defaultDaemonSet(rel release.Release, ds *appsv1.DaemonSet) {
	// As in Kubernetes, a client that writes a DaemonSet without this annotation becomes the annotation's field manager.
	if _, annotated := ds.Annotations[appsv1.DeprecatedTemplateGeneration]; !annotated {
		ds.Annotations = labels.Merge(ds.Annotations, labels.Set{appsv1.DeprecatedTemplateGeneration: "0"})
	}
	podspec.Default(rel, &ds.Spec.Template.Spec)
	podspec.FillPointer(&ds.Spec.RevisionHistoryLimit, defaultRevisionHistory)
	strategy := &ds.Spec.UpdateStrategy
	podspec.Fill(&strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType)
	if strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		podspec.FillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		podspec.FillPointer(&strategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
	}
	if rolling := strategy.RollingUpdate; rolling != nil {
		podspec.FillPointer(&rolling.MaxUnavailable, intstr.FromInt32(0))
		podspec.FillPointer(&rolling.MaxSurge, intstr.FromInt32(0))
	}
}

// templateGeneration returns the generation of the DaemonSet's template, which the server keeps in an annotation.
func templateGeneration(ds *appsv1.DaemonSet) int64 {
	generation, _ := strconv.ParseInt(ds.Annotations[appsv1.DeprecatedTemplateGeneration], 10, 64) // Zero stands for none.
	return generation
}

func setTemplateGeneration(ds *appsv1.DaemonSet, generation int64) {
	text := strconv.FormatInt(generation, 10)
	if ds.Annotations[appsv1.DeprecatedTemplateGeneration] != text && parseTemplateGeneration(ds) == nil {
		ds.Annotations = labels.Merge(ds.Annotations, labels.Set{appsv1.DeprecatedTemplateGeneration: text})
	}
}

func parseTemplateGeneration(ds *appsv1.DaemonSet) (err error) {
	if text, annotated := ds.Annotations[appsv1.DeprecatedTemplateGeneration]; annotated {
		_, err = strconv.ParseInt(text, 10, 64)
	}
	return err
}

func countTemplateChange(ds, old *appsv1.DaemonSet) {
	generation := templateGeneration(old)
	if !equality.Semantic.DeepEqual(&ds.Spec.Template, &old.Spec.Template) {
		generation++
	}
	setTemplateGeneration(ds, generation)
}

func validateTemplateGeneration(at check.At, ds *appsv1.DaemonSet) {
	key := appsv1.DeprecatedTemplateGeneration
	if parseTemplateGeneration(ds) != nil {
		at.Child("metadata", "annotations").Key(key).Invalid(ds.Annotations[key], "must be an integer")
	}
}

func validateDaemonSet(at check.At, ds *appsv1.DaemonSet) {
	validateTemplateGeneration(at, ds)
	at, spec := at.Child("spec"), &ds.Spec
	if spec.Selector != nil {
		validateSelector(at, spec.Selector, "daemonset")
	}
	if selector, err := metav1.LabelSelectorAsSelector(spec.Selector); err == nil {
		podspec.ValidateSelects(at.Child("template"), selector, &spec.Template)
	}
	podspec.ValidateTemplate(at.Child("template"), &spec.Template)
	podspec.ValidateLongRunning(at.Child("template"), &spec.Template.Spec, "DaemonSet")
	check.NonNegative(at.Child("minReadySeconds"), spec.MinReadySeconds)
	check.NonNegativeIfSet(at.Child("revisionHistoryLimit"), spec.RevisionHistoryLimit)
	validateDaemonStrategy(at.Child("updateStrategy"), spec.UpdateStrategy)
}

func validateDaemonStrategy(at check.At, strategy appsv1.DaemonSetUpdateStrategy) {
	switch strategy.Type {
	case appsv1.OnDeleteDaemonSetStrategyType:
	case appsv1.RollingUpdateDaemonSetStrategyType:
		at = at.Child("rollingUpdate")
		unavailable := validateShare(at.Child("maxUnavailable"), strategy.RollingUpdate.MaxUnavailable)
		surge := validateShare(at.Child("maxSurge"), strategy.RollingUpdate.MaxSurge)
		switch {
		case unavailable != 0 && surge != 0:
			at.Child("maxSurge").Invalid(strategy.RollingUpdate.MaxSurge, "may not be set when maxUnavailable is non-zero")
		case unavailable == 0 && surge == 0:
			at.Child("maxUnavailable").Required("cannot be 0 when maxSurge is 0")
		}
	default:
		check.Unsupported(at, strategy, appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType)
	}
}

func validateDaemonSetStatus(at check.At, ds, old *appsv1.DaemonSet) {
	validateTemplateGeneration(at, ds)
	at, status := at.Child("status"), &ds.Status
	check.NonNegative(at.Child("currentNumberScheduled"), status.CurrentNumberScheduled)
	check.NonNegative(at.Child("numberMisscheduled"), status.NumberMisscheduled)
	check.NonNegative(at.Child("desiredNumberScheduled"), status.DesiredNumberScheduled)
	check.NonNegative(at.Child("numberReady"), status.NumberReady)
	check.NonNegative(at.Child("observedGeneration"), status.ObservedGeneration)
	check.NonNegative(at.Child("updatedNumberScheduled"), status.UpdatedNumberScheduled)
	check.NonNegative(at.Child("numberAvailable"), status.NumberAvailable)
	check.NonNegative(at.Child("numberUnavailable"), status.NumberUnavailable)
	validateCollisions(at, status.CollisionCount, old.Status.CollisionCount)
}
