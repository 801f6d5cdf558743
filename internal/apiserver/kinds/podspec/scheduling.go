package podspec

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

func validateScheduling(at check.At, spec *corev1.PodSpec) {
	subdomainIfSet(at.Child("nodeName"), spec.NodeName)
	subdomainIfSet(at.Child("priorityClassName"), spec.PriorityClassName)
	if spec.PreemptionPolicy != nil {
		check.RequiredOneOf(at.Child("preemptionPolicy"), *spec.PreemptionPolicy, corev1.PreemptLowerPriority, corev1.PreemptNever)
	}
	at.Child("nodeSelector").Labels(spec.NodeSelector)
	if spec.Affinity != nil {
		validateAffinity(at.Child("affinity"), spec.Affinity)
	}
	ValidateTolerations(at.Child("tolerations"), spec.Tolerations)
	var gates check.Seen[string]
	for i, gate := range spec.SchedulingGates {
		at.Child("schedulingGates").Index(i).QualifiedName(gate.Name)
		gates.Unique(at.Child("schedulingGates").Index(i), gate.Name)
	}
	validateSpreading(at.Child("topologySpreadConstraints"), spec.TopologySpreadConstraints)
}

// ValidateTolerations checks a list of tolerations.
func ValidateTolerations(list check.At, tolerations []corev1.Toleration) {
	for i, t := range tolerations {
		at := list.Index(i)
		operator := at.Child("operator")
		if t.Key != "" {
			at.Child("key").QualifiedName(t.Key)
		} else if t.Operator != corev1.TolerationOpExists {
			operator.Invalid(t.Operator, "operator must be Exists when `key` is empty, which means \"match all values and all keys\"")
		}
		if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
			at.Child("effect").Invalid(t.Effect, "effect must be 'NoExecute' when `tolerationSeconds` is set")
		}
		switch t.Operator {
		case corev1.TolerationOpEqual, "":
			if problems := content.IsLabelValue(t.Value); len(problems) > 0 {
				operator.Invalid(t.Value, strings.Join(problems, ";"))
			}
		case corev1.TolerationOpExists:
			if t.Value != "" {
				operator.Invalid(t.Value, "value must be empty when `operator` is 'Exists'")
			}
		default:
			check.Unsupported(operator, t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
		}
		if t.Effect != "" {
			check.OneOf(at.Child("effect"), t.Effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
		}
	}
}

// The fields that hold an affinity's terms.
const (
	RequiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

func validateAffinity(at check.At, affinity *corev1.Affinity) {
	if nodes := affinity.NodeAffinity; nodes != nil {
		if nodes.RequiredDuringSchedulingIgnoredDuringExecution != nil {
			at.Child("nodeAffinity", RequiredTerms).NodeSelector(nodes.RequiredDuringSchedulingIgnoredDuringExecution)
		}
		for i, term := range nodes.PreferredDuringSchedulingIgnoredDuringExecution {
			at := at.Child("nodeAffinity", preferredTerms).Index(i)
			validateWeight(at, term.Weight)
			at.Child("preference").NodeSelectorTerm(term.Preference)
		}
	}
	validatePodAffinity(at.Child("podAffinity"), affinity.PodAffinity)
	validatePodAffinity(at.Child("podAntiAffinity"), (*corev1.PodAffinity)(affinity.PodAntiAffinity))
}

func validateWeight(term check.At, weight int32) {
	if weight < 1 || weight > 100 {
		term.Child("weight").Invalid(weight, "must be in the range 1-100")
	}
}

func validatePodAffinity(at check.At, affinity *corev1.PodAffinity) {
	if affinity == nil {
		return
	}
	for i, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		validateAffinityTerm(at.Child(RequiredTerms).Index(i), term)
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		at := at.Child(preferredTerms).Index(i)
		validateWeight(at, term.Weight)
		validateAffinityTerm(at.Child("podAffinityTerm"), term.PodAffinityTerm)
	}
}

func validateAffinityTerm(at check.At, term corev1.PodAffinityTerm) {
	at.Child("labelSelector").LabelSelector(term.LabelSelector)
	at.Child("namespaceSelector").LabelSelector(term.NamespaceSelector)
	for _, namespace := range term.Namespaces {
		at.Child("namespace").DNSLabel(namespace)
	}
	validateMatchLabelKeys(at, term.MatchLabelKeys, term.LabelSelector)
	validateLabelKeys(at.Child("mismatchLabelKeys"), term.MismatchLabelKeys, term.LabelSelector)
	for i, key := range term.MatchLabelKeys {
		if slices.Contains(term.MismatchLabelKeys, key) {
			at.Child("matchLabelKeys").Index(i).Invalid(key, "exists in both matchLabelKeys and mismatchLabelKeys")
		}
	}
	if term.TopologyKey == "" {
		at.Child("topologyKey").Required("can not be empty")
	}
	at.Child("topologyKey").QualifiedName(term.TopologyKey)
}

func validateLabelKeys(at check.At, keys []string, selector *metav1.LabelSelector) {
	if len(keys) > 0 && selector == nil {
		at.Forbidden("must not be specified when labelSelector is not set")
		return
	}
	for i, key := range keys {
		at.Index(i).QualifiedName(key)
	}
}

func validateMatchLabelKeys(term check.At, keys []string, selector *metav1.LabelSelector) {
	validateLabelKeys(term.Child("matchLabelKeys"), keys, selector)
	if selector == nil {
		return
	}
	// Creating a Pod adds one expression for each key, so only a second occurrence can be the user's.
	var mentioned check.Seen[string]
	for _, expression := range selector.MatchExpressions {
		_, matched := selector.MatchLabels[expression.Key]
		for i, key := range slices.Backward(keys) {
			if key == expression.Key {
				if mentioned.Repeats(key) || matched {
					term.Index(i).Invalid(key, "exists in both matchLabelKeys and labelSelector")
				}
				break
			}
		}
	}
}

func validateSpreading(list check.At, constraints []corev1.TopologySpreadConstraint) {
	for i, c := range constraints {
		at := list.Index(i)
		if c.MaxSkew <= 0 {
			at.Child("maxSkew").Invalid(c.MaxSkew, "must be greater than zero")
		}
		if c.TopologyKey == "" {
			at.Child("topologyKey").Required("can not be empty")
		}
		check.OneOf(at.Child("whenUnsatisfiable"), c.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
		if slices.ContainsFunc(constraints[i+1:], func(later corev1.TopologySpreadConstraint) bool {
			return later.TopologyKey == c.TopologyKey && later.WhenUnsatisfiable == c.WhenUnsatisfiable
		}) {
			at.Child("{topologyKey, whenUnsatisfiable}").Duplicate(fmt.Sprintf("{%s, %s}", c.TopologyKey, c.WhenUnsatisfiable))
		}
		if c.MinDomains != nil && *c.MinDomains <= 0 {
			at.Child("minDomains").Invalid(*c.MinDomains, "must be greater than zero")
		}
		if c.MinDomains != nil && c.WhenUnsatisfiable != corev1.DoNotSchedule {
			detail := "can only use minDomains if whenUnsatisfiable=DoNotSchedule, not " + string(c.WhenUnsatisfiable)
			at.Child("minDomains").Invalid(*c.MinDomains, detail)
		}
		check.OneOfIfSet(at.Child("nodeAffinityPolicy"), c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
		check.OneOfIfSet(at.Child("nodeTaintsPolicy"), c.NodeTaintsPolicy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
		validateMatchLabelKeys(at, c.MatchLabelKeys, c.LabelSelector)
		at.Child("labelSelector").LabelSelector(c.LabelSelector)
	}
}

// CopyNodeChoice copies the node selector and node affinity from one spec to another. The two then share memory.
func CopyNodeChoice(spec, from *corev1.PodSpec) {
	spec.NodeSelector = from.NodeSelector
	var affinity corev1.Affinity
	if spec.Affinity != nil {
		affinity = *spec.Affinity
	}
	affinity.NodeAffinity = nil
	if from.Affinity != nil {
		affinity.NodeAffinity = from.Affinity.NodeAffinity
	}
	spec.Affinity = &affinity
	if from.Affinity == nil && affinity == (corev1.Affinity{}) {
		spec.Affinity = nil
	}
}
