package rules

import (
	"reflect"
	"slices"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// GatedFields are the fields of a kind that depend on feature gates. A write drops those whose gate is off, unless the
// old object already uses that gate.
type GatedFields[T catalog.Object] struct {
	release release.Release
	visit   func(*Gates, T)
}

// Gated returns the gated fields of a kind. visit calls Drop for each of them, and may change the object only where Drops
// tells it to: it also runs on the old object.
func Gated[T catalog.Object](rel release.Release, visit func(gates *Gates, obj T)) GatedFields[T] {
	return GatedFields[T]{rel, visit}
}

// Gates is the state of one visit to an object's gated fields.
type Gates struct {
	release release.Release
	// used holds the gates that are off, but that the visited objects use.
	used     []string
	dropping bool
}

// Drops is called for a field that is set, and reports whether to remove it now.
func (g *Gates) Drops(gate string) bool {
	if g.release.Enabled(gate) || slices.Contains(g.used, gate) {
		return false
	}
	if !g.dropping {
		g.used = append(g.used, gate)
	}
	return g.dropping
}

// Drop clears a field whose gate is off.
func Drop[F any](gates *Gates, gate string, field *F) {
	if value := reflect.ValueOf(field).Elem(); !value.IsZero() && gates.Drops(gate) {
		value.SetZero()
	}
}

// drop is given a nil old on create.
func (f GatedFields[T]) drop(obj, old object) {
	if f.visit == nil {
		return
	}
	gates := &Gates{release: f.release}
	if f.visit(gates, obj.(T)); len(gates.used) == 0 {
		return
	}
	gates.used = nil
	if old != nil {
		f.visit(gates, old.(T))
	}
	gates.dropping = true
	f.visit(gates, obj.(T))
}
