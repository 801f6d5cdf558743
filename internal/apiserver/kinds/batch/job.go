// Package batch holds the rules of Jobs and CronJobs.
package batch

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/kube/release"
)

// Rules returns the rules of the group's kinds.
func Rules(rel release.Release) []*rules.Bound {
	return []*rules.Bound{jobRules(rel), cronJobRules(rel)}
}

func jobRules(rel release.Release) *rules.Bound {
	return rules.For[*batchv1.Job]{
		Default:        func(job *batchv1.Job) { defaultJob(rel, job) },
		Gated:          rules.Gated(rel, func(gates *rules.Gates, job *batchv1.Job) { dropGated(gates, &job.Spec) }),
		PrepareCreate:  generateSelector,
		Validate:       check.ObjectIn(rel, validateJob),
		ValidateCreate: check.Object(func(at check.At, job *batchv1.Job) { validateGenerated(at, job, nil) }),
		ValidateUpdate: check.ChangeIn(rel, validateJobUpdate),
		Warn:           podspec.WarnController("spec.template", jobTemplate),
		Changed:        rules.SpecChanged[*batchv1.Job],
		Parts:          map[string]rules.Part[*batchv1.Job]{"status": {Validate: check.ChangeIn(rel, validateJobStatus)}},
		Fields: map[string]func(*batchv1.Job) string{
			"status.successful": func(job *batchv1.Job) string { return strconv.Itoa(int(job.Status.Succeeded)) },
		},
		Columns: jobColumns(),
	}.Bind()
}

func jobTemplate(job *batchv1.Job) *corev1.PodTemplateSpec { return &job.Spec.Template }

func dropGated(gates *rules.Gates, spec *batchv1.JobSpec) {
	podspec.DropGated(gates, &spec.Template.Spec)
	rules.Drop(gates, "WorkloadWithJob", &spec.Scheduling)
}

// defaultJobSpec sets the defaults that Jobs share with a CronJob's job template.
func defaultJobSpec(rel release.Release, spec *batchv1.JobSpec) {
	podspec.Default(rel, &spec.Template.Spec)
	if spec.PodFailurePolicy == nil {
		return
	}
	for _, rule := range spec.PodFailurePolicy.Rules {
		for i := range rule.OnPodConditions {
			podspec.Fill(&rule.OnPodConditions[i].Status, corev1.ConditionTrue)
		}
	}
}

func defaultJob(rel release.Release, job *batchv1.Job) {
	spec := &job.Spec
	defaultJobSpec(rel, spec)
	if spec.Parallelism == nil {
		podspec.FillPointer(&spec.Completions, 1)
	}
	podspec.FillPointer(&spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		podspec.FillPointer(&spec.BackoffLimit, math.MaxInt32)
	}
	podspec.FillPointer(&spec.BackoffLimit, jobs.DefaultBackoffLimit)
	if spec.PodFailurePolicy != nil {
		podspec.FillPointer(&spec.PodReplacementPolicy, batchv1.Failed)
	}
	podspec.FillPointer(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
	podspec.FillPointer(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	podspec.FillPointer(&spec.Suspend, false)
	podspec.FillPointer(&spec.ManualSelector, false)
	if len(job.Labels) == 0 {
		// The map is shared on purpose, so that a Job without labels of its own also gets the generated ones.
		job.Labels = spec.Template.Labels
	}
}

// generatedLabels returns the labels that tie a Job's Pods to it.
func generatedLabels(job *batchv1.Job) labels.Set {
	return labels.Set{
		"controller-uid": string(job.UID), batchv1.ControllerUidLabel: string(job.UID),
		"job-name": job.Name, batchv1.JobNameLabel: job.Name,
	}
}

func generateSelector(job *batchv1.Job, _ time.Time) {
	spec := &job.Spec
	if !*spec.ManualSelector {
		if len(spec.Template.Labels) == 0 {
			spec.Template.Labels = map[string]string{}
		}
		maps.Copy(spec.Template.Labels, labels.Merge(generatedLabels(job), spec.Template.Labels))
		podspec.FillPointer(&spec.Selector, metav1.LabelSelector{})
		spec.Selector.MatchLabels = labels.Merge(labels.Set{batchv1.ControllerUidLabel: string(job.UID)}, spec.Selector.MatchLabels)
	}
	// If the name is not a valid label value, report that only once, on the template.
	if len(job.Labels) == 0 && len(content.IsLabelValue(job.Name)) == 0 {
		job.Labels = spec.Template.Labels
	}
	job.Labels = maps.Clone(job.Labels)
}

func validateJob(root check.At, job *batchv1.Job) {
	at, spec := root.Child("spec"), &job.Spec
	validateJobSpec(at, spec)
	if spec.Selector == nil {
		at.Child("selector").Required("")
	}
	at.Child("selector").LabelSelector(spec.Selector)
	if selector, err := metav1.LabelSelectorAsSelector(spec.Selector); err == nil {
		podspec.ValidateSelects(at.Child("template"), selector, &spec.Template)
	}
	if completions := ptr.Deref(spec.Completions, 0); isIndexed(spec) && completions > 0 {
		if hostname := fmt.Sprintf("%s-%d", job.Name, completions-1); len(validation.IsDNS1123Label(hostname)) > 0 {
			root.Child("metadata", "name").Invalid(job.Name, "will not able to create pod with invalid DNS label: "+hostname)
		}
	}
}

// validateGenerated checks that a Job without a manual selector has the generated labels, and selects them. An update needs
// the labels that have a domain only if the old Job had them. On create, old is nil.
func validateGenerated(at check.At, job, old *batchv1.Job) {
	at, spec := at.Child("spec"), &job.Spec
	if *spec.ManualSelector || spec.Selector == nil {
		return
	}
	generated := generatedLabels(job)
	if old != nil {
		if had := labels.Set(old.Spec.Template.Labels); !had.Has(batchv1.JobNameLabel) || !had.Has(batchv1.ControllerUidLabel) {
			delete(generated, batchv1.JobNameLabel)
			delete(generated, batchv1.ControllerUidLabel)
		}
	}
	validateHasLabels(at.Child("template", "metadata", "labels"), spec.Template.Labels, generated)
	if selector, err := metav1.LabelSelectorAsSelector(spec.Selector); err == nil && !selector.Matches(generated) {
		at.Child("selector").Invalid(spec.Selector, "`selector` not auto-generated")
	}
}

func validateHasLabels(at check.At, have, want map[string]string) {
	for key, wanted := range want {
		if value, set := have[key]; !set {
			at.Key(key).Required("must be '" + wanted + "'")
		} else if value != wanted {
			at.Key(key).Invalid(have, "must be '"+wanted+"'")
		}
	}
}

func validateJobUpdate(at check.At, job, old *batchv1.Job) {
	validateGenerated(at, job, old)
	at, spec, was := at.Child("spec"), &job.Spec, &old.Spec
	switch completions := at.Child("completions"); {
	case !isIndexed(spec):
		check.Immutable(completions, spec.Completions, was.Completions)
	case spec.Completions != nil && !ptr.Equal(spec.Completions, was.Completions) && *spec.Completions != *spec.Parallelism:
		completions.Invalid(*spec.Completions, "can only be modified in tandem with spec.parallelism")
	}
	validateTemplateChange(at.Child("template"), &spec.Template, old)
	check.Immutable(at.Child("selector"), spec.Selector, was.Selector)
	check.Immutable(at.Child("completionMode"), spec.CompletionMode, was.CompletionMode)
	check.Immutable(at.Child("podFailurePolicy"), spec.PodFailurePolicy, was.PodFailurePolicy)
	check.Immutable(at.Child("backoffLimitPerIndex"), spec.BackoffLimitPerIndex, was.BackoffLimitPerIndex)
	check.Immutable(at.Child("managedBy"), spec.ManagedBy, was.ManagedBy)
	check.Immutable(at.Child("successPolicy"), spec.SuccessPolicy, was.SuccessPolicy)
}
