package check

import (
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
)

// Labels checks the keys and values of a map of labels.
func (at At) Labels(labels map[string]string) {
	for key, value := range labels {
		at.QualifiedName(key)
		at.LabelValue(value)
	}
}

// Annotations checks the keys and total size of a map of annotations.
func (at At) Annotations(annotations map[string]string) {
	at.Add(apivalidation.ValidateAnnotations(annotations, at.path)...)
}

// LabelSelector checks a selector, which may be nil.
func (at At) LabelSelector(selector *metav1.LabelSelector) {
	if selector == nil {
		return
	}
	at.Child("matchLabels").Labels(selector.MatchLabels)
	for i, requirement := range selector.MatchExpressions {
		path := at.Child("matchExpressions").Index(i).path
		at.Add(metavalidation.ValidateLabelSelectorRequirement(requirement, metavalidation.LabelSelectorValidationOptions{}, path)...)
	}
}

// NodeSelector checks a required node selector.
func (at At) NodeSelector(selector *corev1.NodeSelector) {
	at = at.Child("nodeSelectorTerms")
	if len(selector.NodeSelectorTerms) == 0 {
		at.Required("must have at least one node selector term")
	}
	for i, term := range selector.NodeSelectorTerms {
		at.Index(i).NodeSelectorTerm(term)
		for j, requirement := range term.MatchExpressions {
			for k, value := range requirement.Values {
				at.Index(i).Child("matchExpressions").Index(j).Child("values").Index(k).LabelValue(value)
			}
		}
	}
}

// NodeSelectorTerm checks one term of a node selector. It does not require valid label values, since preferred terms need not have them.
func (at At) NodeSelectorTerm(term corev1.NodeSelectorTerm) {
	for i, requirement := range term.MatchExpressions {
		at.Child("matchExpressions").Index(i).nodeLabelRequirement(requirement)
	}
	for i, requirement := range term.MatchFields {
		at.Child("matchFields").Index(i).nodeFieldRequirement(requirement)
	}
}

func (at At) nodeLabelRequirement(r corev1.NodeSelectorRequirement) {
	switch values := at.Child("values"); r.Operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		if len(r.Values) == 0 {
			values.Required("must be specified when `operator` is 'In' or 'NotIn'")
		}
	case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
		if len(r.Values) > 0 {
			values.Forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
		}
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		if len(r.Values) != 1 {
			values.Required("must be specified single value when `operator` is 'Lt' or 'Gt'")
		}
	default:
		at.Child("operator").Invalid(r.Operator, "not a valid selector operator")
	}
	at.Child("key").QualifiedName(r.Key)
}

func (at At) nodeFieldRequirement(r corev1.NodeSelectorRequirement) {
	if r.Operator != corev1.NodeSelectorOpIn && r.Operator != corev1.NodeSelectorOpNotIn {
		at.Child("operator").Invalid(r.Operator, "not a valid selector operator")
	} else if len(r.Values) != 1 {
		at.Child("values").Required("must be only one value when `operator` is 'In' or 'NotIn' for node field selector")
	}
	if r.Key != metav1.ObjectNameField {
		at.Child("key").Invalid(r.Key, "not a valid field selector key")
		return
	}
	for i, name := range r.Values {
		at.Child("values").Index(i).DNSSubdomain(name)
	}
}
