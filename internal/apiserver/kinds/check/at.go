// Package check is the vocabulary in which kinds validate their objects.
//
// A validator walks an object with an At, which stands for one field and collects what is wrong:
//
//	func validateService(at check.At, service *corev1.Service) {
//		for i, port := range service.Spec.Ports {
//			at.Child("spec", "ports").Index(i).Child("port").Port(port.Port)
//		}
//	}
//
// Object and Change turn validators into the functions that rules.For takes.
package check

import "k8s.io/apimachinery/pkg/util/validation/field"

// At is a field of the object being validated.
type At struct {
	path *field.Path
	errs *field.ErrorList
	// Building paths costs more than most checks, so it waits until the object is known to be invalid.
	named bool
}

// Run returns the faults that validate finds below the path, which is nil for a whole object.
// It walks an invalid object twice, so validate must have no other effect.
func Run(path *field.Path, validate func(At)) field.ErrorList {
	var errs field.ErrorList
	if validate(At{errs: &errs}); len(errs) == 0 {
		return nil
	}
	errs = nil
	validate(At{path: path, errs: &errs, named: true})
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
	if at.named {
		at.path = at.path.Child(name, more...)
	}
	return at
}

// Index returns an item of this list.
func (at At) Index(i int) At {
	if at.named {
		at.path = at.path.Index(i)
	}
	return at
}

// Key returns an entry of this map.
func (at At) Key(key string) At {
	if at.named {
		at.path = at.path.Key(key)
	}
	return at
}

// Path returns the field's path, to pass to a library's validator. Nothing may be decided by it.
func (at At) Path() *field.Path { return at.path }

// Add reports faults that a library's validator found.
func (at At) Add(errs ...*field.Error) { *at.errs = append(*at.errs, errs...) }

// Faults returns how many faults the whole object has shown so far.
func (at At) Faults() int { return len(*at.errs) }

// Invalid reports a value that breaks a rule.
func (at At) Invalid(value any, detail string) { at.Add(field.Invalid(at.path, value, detail)) }

// Required reports a missing value.
func (at At) Required(detail string) { at.Add(field.Required(at.path, detail)) }

// Forbidden reports a field that may not be set or changed here.
func (at At) Forbidden(detail string) { at.Add(field.Forbidden(at.path, detail)) }

// Duplicate reports a repeated value.
func (at At) Duplicate(value any) { at.Add(field.Duplicate(at.path, value)) }

// NotFound reports a reference to nothing.
func (at At) NotFound(value any) { at.Add(field.NotFound(at.path, value)) }

// Unsupported reports a value that is none of the allowed ones.
func Unsupported[S ~string](at At, value any, allowed ...S) {
	at.Add(field.NotSupported(at.path, value, allowed))
}
