// Package cell writes values as the columns of `kubectl get` show them.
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

// Optional writes a value that may be missing.
func Optional[T any](value *T, missing string) string {
	if value == nil {
		return missing
	}
	return fmt.Sprint(*value)
}

// Each writes each item of a list.
func Each[T any](items []T, write func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return texts
}

// List joins texts with commas.
func List(texts []string, empty string) string { return cmp.Or(strings.Join(texts, ","), empty) }

// Few is List, but only counts what follows the third text.
func Few(texts []string, empty string) string {
	const shown = 3
	if len(texts) > shown {
		return fmt.Sprintf("%s + %d more...", List(texts[:shown], empty), len(texts)-shown)
	}
	return List(texts, empty)
}

// Set returns the distinct texts that are not empty, in order. It reuses the slice.
func Set(texts []string) []string {
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	slices.Sort(texts)
	return slices.Compact(texts)
}

// Storage writes the amount of storage in a list of resources.
func Storage(resources corev1.ResourceList) string { return resources.Storage().String() }
