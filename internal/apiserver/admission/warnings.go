package admission

import (
	"context"

	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/warning"
)

// Warnings is a plugin that adds these warnings to the response to every write.
type Warnings []string

// Handles implements admission.Interface.
func (Warnings) Handles(admission.Operation) bool { return true }

// Admit implements admission.MutationInterface.
func (w Warnings) Admit(ctx context.Context, _ admission.Attributes, _ admission.ObjectInterfaces) error {
	for _, text := range w {
		warning.AddWarning(ctx, "", text)
	}
	return nil
}
