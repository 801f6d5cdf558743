package batch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

const (
	maxRules          = 20
	maxPatterns       = 20
	maxExitCodes      = 255
	maxIndexListBytes = 64 << 10
)

func validateFailureRules(list check.At, spec *batchv1.JobSpec) {
	list.MaxItems(len(spec.PodFailurePolicy.Rules), maxRules)
	for i, rule := range spec.PodFailurePolicy.Rules {
		at := list.Index(i)
		validateListed(at.Child("action"), rule.Action, batchv1.PodFailurePolicyActionCount, batchv1.PodFailurePolicyActionFailIndex,
			batchv1.PodFailurePolicyActionFailJob, batchv1.PodFailurePolicyActionIgnore)
		if rule.Action == batchv1.PodFailurePolicyActionFailIndex && spec.BackoffLimitPerIndex == nil {
			at.Child("action").Invalid(rule.Action, "requires the backoffLimitPerIndex to be set")
		}
		if rule.OnExitCodes != nil {
			validateExitCodes(at.Child("onExitCodes"), rule.OnExitCodes, &spec.Template.Spec)
		}
		at.Child("onPodConditions").MaxItems(len(rule.OnPodConditions), maxPatterns)
		for j, pattern := range rule.OnPodConditions {
			at := at.Child("onPodConditions").Index(j)
			at.Child("type").QualifiedName(string(pattern.Type))
			validateListed(at.Child("status"), pattern.Status, corev1.ConditionFalse, corev1.ConditionTrue, corev1.ConditionUnknown)
		}
		switch codes, conditions := rule.OnExitCodes != nil, len(rule.OnPodConditions) > 0; {
		case codes && conditions:
			at.Invalid(rule, "specifying both OnExitCodes and OnPodConditions is not supported")
		case !codes && !conditions:
			at.Invalid(rule, "specifying one of OnExitCodes and OnPodConditions is required")
		}
	}
}

// validateListed is like check.RequiredOneOf, but also lists the valid values when the value is missing.
func validateListed[S ~string](at check.At, value S, allowed ...S) {
	if value == "" {
		at.Required(fmt.Sprintf("valid values: %q", allowed))
	} else {
		check.OneOf(at, value, allowed...)
	}
}

func validateExitCodes(at check.At, codes *batchv1.PodFailurePolicyOnExitCodesRequirement, pod *corev1.PodSpec) {
	validateListed(at.Child("operator"), codes.Operator, batchv1.PodFailurePolicyOnExitCodesOpIn, batchv1.PodFailurePolicyOnExitCodesOpNotIn)
	named := func(c corev1.Container) bool { return c.Name == *codes.ContainerName }
	if codes.ContainerName != nil && !slices.ContainsFunc(pod.Containers, named) && !slices.ContainsFunc(pod.InitContainers, named) {
		at.Child("containerName").Invalid(*codes.ContainerName, "must be one of the container or initContainer names in the pod template")
	}
	at = at.Child("values")
	if len(codes.Values) == 0 {
		at.Invalid(codes.Values, "at least one value is required")
	}
	at.MaxItems(len(codes.Values), maxExitCodes)
	var seen check.Seen[int32]
	for i, code := range codes.Values {
		if code == 0 && codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn {
			at.Index(i).Invalid(code, "must not be 0 for the In operator")
		}
		seen.Unique(at.Index(i), code)
	}
	if !slices.IsSorted(codes.Values) {
		at.Invalid(codes.Values, "must be ordered")
	}
}

func validateSuccessRules(list check.At, rules []batchv1.SuccessPolicyRule, completions int32) {
	if len(rules) == 0 {
		list.Required("at least one rules must be specified when the successPolicy is specified")
	}
	list.MaxItems(len(rules), maxRules)
	for i, rule := range rules {
		at := list.Index(i)
		if rule.SucceededCount == nil && rule.SucceededIndexes == nil {
			at.Required("at least one of succeededCount or succeededIndexes must be specified")
		}
		listed := 0
		if rule.SucceededIndexes != nil {
			at.Child("succeededIndexes").MaxBytes(*rule.SucceededIndexes, maxIndexListBytes)
			for _, run := range validateIndexes(at, "succeededIndexes", *rule.SucceededIndexes, completions) {
				listed += run.last - run.first + 1
			}
		}
		if rule.SucceededCount == nil {
			continue
		}
		at, count := at.Child("succeededCount"), *rule.SucceededCount
		check.NonNegative(at, count)
		if count > completions {
			at.Invalid(count, fmt.Sprintf("must be less than or equal to %d (the number of specified completions)", completions))
		}
		if rule.SucceededIndexes != nil && int(count) > listed {
			const format = "must be less than or equal to %d (the number of indexes in the specified succeededIndexes field)"
			at.Invalid(count, fmt.Sprintf(format, listed))
		}
	}
}

// span is an inclusive range of indexes.
type span struct{ first, last int }

// validateIndexes checks a field of the form "1,3-5", and returns its ranges if it is valid.
func validateIndexes(parent check.At, name, list string, completions int32) []span {
	spans, err := parseIndexes(list, int(completions))
	if err != nil {
		parent.Child(name).Invalid(list, fmt.Sprintf("error parsing %s: %v", name, err))
	}
	return spans
}

func parseIndexes(list string, completions int) ([]span, error) {
	if list == "" {
		return nil, nil
	}
	var spans []span
	previous := -1
	for fragment := range strings.SplitSeq(list, ",") {
		ends := strings.Split(fragment, "-")
		if len(ends) > 2 {
			const format = "the fragment %q violates the requirement that an index interval can have at most two parts separated by '-'"
			return nil, fmt.Errorf(format, fragment)
		}
		var run span
		for i, end := range ends {
			index, err := strconv.Atoi(end)
			switch {
			case err != nil:
				return nil, fmt.Errorf("cannot convert string to integer for index: %q", end)
			case index >= completions:
				return nil, fmt.Errorf("too large index: %q", end)
			case index <= previous:
				return nil, fmt.Errorf("non-increasing order, previous: %d, current: %d", previous, index)
			case i == 0:
				run.first = index
			}
			run.last, previous = index, index
		}
		spans = append(spans, run)
	}
	return spans, nil
}

// firstShared returns the lowest index that two ordered lists have in common.
func firstShared(a, b []span) (int, bool) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].last < b[0].first:
			a = a[1:]
		case b[0].last < a[0].first:
			b = b[1:]
		default:
			return max(a[0].first, b[0].first), true
		}
	}
	return 0, false
}
