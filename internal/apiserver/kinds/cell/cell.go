// Package cell formats values for the columns of `kubectl get`.
package cell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// What a column shows in place of a value.
const (
	None    = "<none>"
	Unset   = "<unset>"
	Unknown = "<unknown>"
)

// Optional formats a value, or returns missing if it is nil.
func Optional[T any](value *T, missing string) string {
	if value == nil {
		return missing
	}
	return fmt.Sprint(*value)
}

// Each formats each item of a list.
func Each[T any](items []T, write func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return texts
}

// List joins texts with commas.
func List(texts []string, empty string) string { return cmp.Or(strings.Join(texts, ","), empty) }

// Few is like List, but shows only the first three texts, and a count of the rest.
func Few(texts []string, empty string) string {
	const shown = 3
	if len(texts) > shown {
		return fmt.Sprintf("%s + %d more...", List(texts[:shown], empty), len(texts)-shown)
	}
	return List(texts, empty)
}

// Set returns the non-empty texts, sorted and without duplicates. It reuses the slice.
func Set(texts []string) []string {
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	slices.Sort(texts)
	return slices.Compact(texts)
}

// Storage formats the storage quantity in a resource list.
func Storage(resources corev1.ResourceList) string { return resources.Storage().String() }
