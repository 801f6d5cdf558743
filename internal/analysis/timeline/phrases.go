package timeline

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Phrases describe the change, each as a verb phrase such as "was created". They may contain text from the cluster.
func (c Change) Phrases() []string {
	switch {
	case c.Before == nil:
		return []string{"was created"}
	case c.After == nil && c.Before.Terminating && len(c.Before.Finalizers) > 0:
		// The write that removes the last finalizer is reported only as a delete.
		return []string{"lost the finalizer " + strings.Join(c.Before.Finalizers, ", "), "was removed"}
	case c.After == nil:
		return []string{"was removed"}
	}
	var phrases []string
	if c.After.Terminating && !c.Before.Terminating {
		phrases = append(phrases, "was marked for deletion")
	}
	for _, name := range c.Before.Finalizers {
		if !slices.Contains(c.After.Finalizers, name) {
			phrases = append(phrases, "lost the finalizer "+name)
		}
	}
	for _, name := range c.After.Finalizers {
		if !slices.Contains(c.Before.Finalizers, name) {
			phrases = append(phrases, "gained the finalizer "+name)
		}
	}
	return append(phrases, ownerPhrases(c.Before.Owners, c.After.Owners)...)
}

func ownerPhrases(before, after []metav1.OwnerReference) (phrases []string) {
	for _, old := range before {
		i, owner := indexOfOwner(after, old), old.Kind+" "+old.Name
		switch blocked := ptr.Deref(old.BlockOwnerDeletion, false); {
		case i < 0:
			phrases = append(phrases, "lost the owner "+owner)
		case blocked == ptr.Deref(after[i].BlockOwnerDeletion, false):
		case blocked:
			phrases = append(phrases, "stopped blocking "+owner)
		default:
			phrases = append(phrases, "began to block "+owner)
		}
	}
	for _, ref := range after {
		if indexOfOwner(before, ref) < 0 {
			phrases = append(phrases, "gained the owner "+ref.Kind+" "+ref.Name)
		}
	}
	return phrases
}

func indexOfOwner(refs []metav1.OwnerReference, ref metav1.OwnerReference) int {
	return slices.IndexFunc(refs, func(other metav1.OwnerReference) bool { return other.UID == ref.UID })
}
