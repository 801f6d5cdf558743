package tools

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Method is how a tool writes a manifest over the object that exists.
type Method int

// The methods.
const (
	Patches Method = iota
	Skips
	// ReplacesIfRefused patches. If that changes an immutable field, it does as Replaces: deletes the object and creates it again.
	ReplacesIfRefused
	Replaces
	// RunsHook deletes the object and creates it again. After RunsHookAndDeletes it is gone.
	RunsHook
	RunsHookAndDeletes
)

// Applying is how a manager's tool writes the objects of its source.
type Applying struct {
	// Tool starts a sentence.
	Tool string
	// Method may be nil. It is given a nil live for a new object.
	Method func(manifest metav1.Object, live *snapshot.Object) Method
	// Atomic means that one refused update stops the others, and the pruning.
	Atomic bool
	// PrunesFirst means that the updates come after the pruning.
	PrunesFirst bool
	// Paused means that the updates wait for Pruning.Awaits too.
	Paused bool
	// Upgrading is set if the tool applies a Helm chart through Helm.
	Upgrading Upgrading
}

// Upgrading has the options of a Helm upgrade that change what is deleted.
type Upgrading struct {
	NoHooks bool
	// KeepsApplyMethod applies client-side if the last revision was, as the helm command does by default.
	KeepsApplyMethod bool
	// TakesOwnership adopts the objects that exist and are not the release's. Otherwise they stop the upgrade.
	TakesOwnership bool
	// UninstallsOnFailure uninstalls the release if the upgrade fails. Reinstalls means that it is then installed again.
	UninstallsOnFailure, Reinstalls bool
}
