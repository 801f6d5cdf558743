package batch

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
)

const (
	// These two keep the lists of indexes in a status small enough to store.
	maxIndexes     = 100_000
	maxIndexesHuge = 10_000

	maxManagedByLength = 63
	needsIndexes       = "requires indexed completion mode"
)

func isIndexed(spec *batchv1.JobSpec) bool {
	return ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion
}

// validateJobSpec checks everything but the selector. In a CronJob's template, the spec has not been defaulted.
func validateJobSpec(at check.At, spec *batchv1.JobSpec) {
	check.NonNegativeIfSet(at.Child("parallelism"), spec.Parallelism)
	check.NonNegativeIfSet(at.Child("completions"), spec.Completions)
	check.NonNegativeIfSet(at.Child("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds)
	check.NonNegativeIfSet(at.Child("backoffLimit"), spec.BackoffLimit)
	check.NonNegativeIfSet(at.Child("ttlSecondsAfterFinished"), spec.TTLSecondsAfterFinished)
	check.NonNegativeIfSet(at.Child("backoffLimitPerIndex"), spec.BackoffLimitPerIndex)
	check.NonNegativeIfSet(at.Child("maxFailedIndexes"), spec.MaxFailedIndexes)
	if spec.MaxFailedIndexes != nil && spec.BackoffLimitPerIndex == nil {
		at.Child("backoffLimitPerIndex").Required("when maxFailedIndexes is specified")
	}
	if spec.ManagedBy != nil {
		at.Add(validation.IsDomainPrefixedPath(at.Child("managedBy").Path(), *spec.ManagedBy)...)
		at.Child("managedBy").MaxBytes(*spec.ManagedBy, maxManagedByLength)
	}
	check.OneOfIfSet(at.Child("completionMode"), spec.CompletionMode, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion)
	if isIndexed(spec) {
		validateIndexed(at, spec)
	} else {
		validateNotIndexed(at, spec)
	}
	if spec.PodFailurePolicy != nil {
		validateFailureRules(at.Child("podFailurePolicy", "rules"), spec)
		check.OneOfIfSet(at.Child("podReplacementPolicy"), spec.PodReplacementPolicy, batchv1.Failed)
	} else {
		check.OneOfIfSet(at.Child("podReplacementPolicy"), spec.PodReplacementPolicy, batchv1.Failed, batchv1.TerminatingOrFailed)
	}
	podspec.ValidateTemplate(at.Child("template"), &spec.Template)
	switch at, policy := at.Child("template", "spec", "restartPolicy"), spec.Template.Spec.RestartPolicy; {
	case policy == corev1.RestartPolicyAlways:
		at.Required(`valid values: "OnFailure", "Never"`)
	case !check.OneOf(at, policy, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever):
	case spec.PodFailurePolicy != nil && policy != corev1.RestartPolicyNever:
		at.Invalid(policy, `only "Never" is supported when podFailurePolicy is specified`)
	}
}

func validateNotIndexed(at check.At, spec *batchv1.JobSpec) {
	knownMode := ptr.Deref(spec.CompletionMode, batchv1.NonIndexedCompletion) == batchv1.NonIndexedCompletion
	if knownMode && spec.BackoffLimitPerIndex != nil {
		at.Child("backoffLimitPerIndex").Invalid(*spec.BackoffLimitPerIndex, needsIndexes)
	}
	if knownMode && spec.MaxFailedIndexes != nil {
		at.Child("maxFailedIndexes").Invalid(*spec.MaxFailedIndexes, needsIndexes)
	}
	if spec.SuccessPolicy != nil {
		at.Child("successPolicy").Invalid(spec.SuccessPolicy, needsIndexes)
	}
}

func validateIndexed(at check.At, spec *batchv1.JobSpec) {
	atMost := func(name string, value *int32, limit int32, when string) {
		if value != nil && *value > limit {
			at.Child(name).Invalid(*value, fmt.Sprintf("must be less than or equal to %d%s", limit, when))
		}
	}
	atMost("parallelism", spec.Parallelism, maxIndexes, " when completion mode is Indexed")
	atMost("maxFailedIndexes", spec.MaxFailedIndexes, maxIndexes, "")
	if spec.Completions == nil {
		at.Child("completions").Required("when completion mode is Indexed")
		return
	}
	if spec.MaxFailedIndexes != nil && *spec.MaxFailedIndexes > *spec.Completions {
		at.Child("maxFailedIndexes").Invalid(*spec.MaxFailedIndexes, "must be less than or equal to completions")
	}
	if *spec.Completions > maxIndexes && spec.BackoffLimitPerIndex != nil {
		when := fmt.Sprintf(" when completions are above %d and used with backoff limit per index", maxIndexes)
		if spec.MaxFailedIndexes == nil {
			at.Child("maxFailedIndexes").Required(fmt.Sprintf("must be specified when completions is above %d", maxIndexes))
		}
		atMost("parallelism", spec.Parallelism, maxIndexesHuge, when)
		atMost("maxFailedIndexes", spec.MaxFailedIndexes, maxIndexesHuge, when)
	}
	if spec.SuccessPolicy != nil {
		validateSuccessRules(at.Child("successPolicy", "rules"), spec.SuccessPolicy.Rules, *spec.Completions)
	}
}
