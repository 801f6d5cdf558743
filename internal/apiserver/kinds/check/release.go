package check

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kinship.dev/kinship/internal/kube/release"
)

// ObjectIn is Object for a validator whose rules depend on the release.
func ObjectIn[T any](rel release.Release, validate func(at At, obj T)) func(obj T) field.ErrorList {
	return Object(func(at At, obj T) {
		at.release = &rel
		validate(at, obj)
	})
}

// ChangeIn is Change for a validator whose rules depend on the release.
func ChangeIn[T any](rel release.Release, validate func(at At, obj, old T)) func(obj, old T) field.ErrorList {
	return Change(func(at At, obj, old T) {
		at.release = &rel
		validate(at, obj, old)
	})
}

// Release returns the release that ObjectIn or ChangeIn was given. It panics in any other validator.
func (at At) Release() release.Release { return *at.release }

// ratchetedOrigin is the Origin of the errors that a Ratcheted field reports.
const ratchetedOrigin = "ratcheted"

// Ratcheted returns the field, for a rule that a stored object may break, since it was written under another release or
// other feature gates. An update may keep such a value, but not add one.
func (at At) Ratcheted() At {
	at.ratcheted = true
	return at
}

// Ratchet removes from an update's errors the ratcheted ones that the old object has too, for the same value.
func Ratchet(errs field.ErrorList, validateOld func() field.ErrorList) field.ErrorList {
	if !slices.ContainsFunc(errs, func(err *field.Error) bool { return err.Origin == ratchetedOrigin }) {
		return errs
	}
	existing := map[string][]any{}
	for _, err := range validateOld() {
		existing[err.Detail] = append(existing[err.Detail], err.BadValue)
	}
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		same := func(value any) bool { return reflect.DeepEqual(value, err.BadValue) }
		return err.Origin == ratchetedOrigin && slices.ContainsFunc(existing[err.Detail], same)
	})
}
