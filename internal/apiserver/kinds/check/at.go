// Package check provides the helpers with which the built-in kinds validate their objects.
//
// A validator walks an object with an At, which points to one field and collects validation errors:
//
//	func validateService(at check.At, service *corev1.Service) {
//		for i, port := range service.Spec.Ports {
//			at.Child("spec", "ports").Index(i).Child("port").Port(port.Port)
//		}
//	}
//
// Object and Change turn validators into the functions that rules.For takes.
package check

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kinship.dev/kinship/internal/kube/release"
)

// At is a field of the object being validated.
type At struct {
	path      *field.Path
	errs      *field.ErrorList
	release   *release.Release
	ratcheted bool
	// Building field paths costs more than most checks, so withPaths is set only once the object is known to be invalid.
	withPaths bool
}

// Run returns the errors that validate finds below path, which is nil for a whole object.
// It walks an invalid object twice, so validate must have no side effects.
func Run(path *field.Path, validate func(At)) field.ErrorList {
	var errs field.ErrorList
	validate(At{errs: &errs})
	if len(errs) == 0 {
		return nil
	}
	errs = nil
	validate(At{path: path, errs: &errs, withPaths: true})
	return errs
}

// Object adapts a validator of one object.
func Object[T any](validate func(at At, obj T)) func(obj T) field.ErrorList {
	return func(obj T) field.ErrorList { return Run(nil, func(at At) { validate(at, obj) }) }
}

// Change adapts a validator of an update.
func Change[T any](validate func(at At, obj, old T)) func(obj, old T) field.ErrorList {
	return func(obj, old T) field.ErrorList { return Run(nil, func(at At) { validate(at, obj, old) }) }
}

// Child returns a field of this one.
func (at At) Child(name string, more ...string) At {
	if at.withPaths {
		at.path = at.path.Child(name, more...)
	}
	return at
}

// Index returns an item of this list.
func (at At) Index(i int) At {
	if at.withPaths {
		at.path = at.path.Index(i)
	}
	return at
}

// Key returns an entry of this map.
func (at At) Key(key string) At {
	if at.withPaths {
		at.path = at.path.Key(key)
	}
	return at
}

// Path returns the field's path, to pass to a library's validator. It is nil on the first walk, so never branch on it.
func (at At) Path() *field.Path { return at.path }

// Add reports errors that a library's validator found.
func (at At) Add(errs ...*field.Error) {
	if at.ratcheted {
		errs = field.ErrorList(errs).WithOrigin(ratchetedOrigin)
	}
	*at.errs = append(*at.errs, errs...)
}

// ErrorCount returns how many errors have been reported so far for the whole object.
func (at At) ErrorCount() int { return len(*at.errs) }

// Invalid reports a value that breaks a rule.
func (at At) Invalid(value any, detail string) { at.Add(field.Invalid(at.path, value, detail)) }

// Required reports a missing value.
func (at At) Required(detail string) { at.Add(field.Required(at.path, detail)) }

// Forbidden reports a field that may not be set or changed here.
func (at At) Forbidden(detail string) { at.Add(field.Forbidden(at.path, detail)) }

// Duplicate reports a repeated value.
func (at At) Duplicate(value any) { at.Add(field.Duplicate(at.path, value)) }

// NotFound reports a reference to something that does not exist.
func (at At) NotFound(value any) { at.Add(field.NotFound(at.path, value)) }

// Unsupported reports a value that is none of the allowed ones.
func Unsupported[S ~string](at At, value any, allowed ...S) {
	at.Add(field.NotSupported(at.path, value, allowed))
}
