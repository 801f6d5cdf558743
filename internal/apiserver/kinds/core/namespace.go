package core

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type namespace = *corev1.Namespace

func namespaceRules() *rules.Bound {
	phase := func(ns namespace) string { return string(ns.Status.Phase) }
	return rules.For[namespace]{
		Name:    apivalidation.ValidateNamespaceName,
		Default: defaultNamespace,
		PrepareCreate: func(ns namespace, _ time.Time) {
			defaultNamespace(ns) // A generated name is known only now.
			if !slices.Contains(ns.Spec.Finalizers, corev1.FinalizerKubernetes) {
				ns.Spec.Finalizers = append(ns.Spec.Finalizers, corev1.FinalizerKubernetes)
			}
		},
		PrepareUpdate: func(ns, old namespace) { ns.Spec.Finalizers = old.Spec.Finalizers },
		ValidateCreate: check.Object(func(at check.At, ns namespace) {
			for _, name := range ns.Spec.Finalizers {
				validateSpecFinalizer(at.Child("spec", "finalizers"), name)
			}
		}),
		ReturnDeleted: true,
		BeginDeletion: func(ns namespace, now time.Time) {
			ns.DeletionTimestamp = &metav1.Time{Time: now}
			ns.Status.Phase = corev1.NamespaceTerminating
		},
		Held: func(ns namespace) bool { return len(ns.Spec.Finalizers) > 0 },
		Parts: map[string]rules.Part[namespace]{
			"status": {Validate: check.Change(validateNamespacePhase)},
			"finalize": {
				Prepare: func(ns, old namespace) { ns.Status = old.Status },
				Validate: check.Change(func(at check.At, ns, _ namespace) {
					for i, name := range ns.Spec.Finalizers {
						validateSpecFinalizer(at.Child("spec", "finalizers").Index(i), name)
					}
				}),
				Ignores: []string{"status"},
			},
		},
		Fields: map[string]func(namespace) string{"status.phase": phase},
		Columns: []rules.Column[namespace]{
			rules.NameColumn[namespace](),
			rules.Text("Status", "Whether the namespace is active or terminating.", phase),
			rules.AgeColumn[namespace](),
		},
	}.Bind()
}

func defaultNamespace(ns namespace) {
	if ns.Name != "" {
		metav1.SetMetaDataLabel(&ns.ObjectMeta, corev1.LabelMetadataName, ns.Name)
	}
	ns.Status.Phase = cmp.Or(ns.Status.Phase, corev1.NamespaceActive)
}

func validateSpecFinalizer(at check.At, name corev1.FinalizerName) {
	at.QualifiedName(string(name))
	at.Add(rules.ValidateFinalizerDomain(string(name), at.Path())...)
}

func validateNamespacePhase(at check.At, ns, _ namespace) {
	at = at.Child("status", "Phase")
	switch phase := ns.Status.Phase; {
	case ns.DeletionTimestamp == nil && phase != corev1.NamespaceActive:
		at.Invalid(phase, "may only be 'Active' if `deletionTimestamp` is empty")
	case ns.DeletionTimestamp != nil && phase != corev1.NamespaceTerminating:
		at.Invalid(phase, "may only be 'Terminating' if `deletionTimestamp` is not empty")
	}
}
