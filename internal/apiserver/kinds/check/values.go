package check

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Integer is any of the API's whole numbers.
type Integer interface{ ~int | ~int32 | ~int64 }

// Present reports a Required error if the value is empty, and returns whether it is set.
func (at At) Present(value string) bool {
	if value == "" {
		at.Required("")
	}
	return value != ""
}

// MaxBytes checks the length of a string.
func (at At) MaxBytes(value string, limit int) {
	if len(value) > limit {
		at.Add(field.TooLong(at.path, "", limit))
	}
}

// MaxItems checks the length of a list, and returns whether it is within the limit.
func (at At) MaxItems(count, limit int) bool {
	if count > limit {
		at.Add(field.TooMany(at.path, count, limit))
	}
	return count <= limit
}

// Port checks a port number.
func (at At) Port(port int32) {
	for _, problem := range validation.IsValidPortNum(int(port)) {
		at.Invalid(port, problem)
	}
}

// NonNegativeQuantity checks that a quantity is at least zero.
func (at At) NonNegativeQuantity(quantity resource.Quantity) {
	if quantity.Sign() < 0 {
		at.Invalid(quantity.String(), apivalidation.IsNegativeErrorMsg)
	}
}

// PositiveQuantity checks that a quantity is above zero.
func (at At) PositiveQuantity(quantity resource.Quantity) {
	if quantity.Sign() <= 0 {
		at.Invalid(quantity.String(), "must be greater than zero")
	}
}

// NonNegative checks that a number is at least zero.
func NonNegative[N Integer](at At, value N) {
	if value < 0 {
		at.Invalid(int64(value), apivalidation.IsNegativeErrorMsg)
	}
}

// NonNegativeIfSet is NonNegative for an optional field.
func NonNegativeIfSet[N Integer](at At, value *N) {
	if value != nil {
		NonNegative(at, *value)
	}
}

// Between checks that a number is between low and high, inclusive.
func Between[N Integer](at At, value, low, high N) {
	if value < low || value > high {
		at.Invalid(value, fmt.Sprintf("must be between %d and %d, inclusive", low, high))
	}
}

// OneOf checks an enumerated value. The message lists the allowed ones in the order given.
func OneOf[S ~string](at At, value S, allowed ...S) bool {
	ok := slices.Contains(allowed, value)
	if !ok {
		Unsupported(at, value, allowed...)
	}
	return ok
}

// OneOfIfSet is OneOf for an optional field.
func OneOfIfSet[S ~string](at At, value *S, allowed ...S) {
	if value != nil {
		OneOf(at, *value, allowed...)
	}
}

// RequiredOneOf is OneOf, but reports an empty value as required.
func RequiredOneOf[S ~string](at At, value S, allowed ...S) bool {
	return at.Present(string(value)) && OneOf(at, value, allowed...)
}

// Immutable checks that an update leaves a field as it was.
func Immutable[T any](at At, value, old T) {
	if !equality.Semantic.DeepEqual(value, old) {
		at.Invalid(value, apivalidation.FieldImmutableErrorMsg)
	}
}

// Seen is the set of values seen so far in a list. Its zero value is ready to use.
type Seen[K comparable] struct {
	// Most lists are short, and then the set allocates nothing.
	few   [8]K
	count int
	rest  map[K]bool
}

// Has reports whether the value has been added.
func (s *Seen[K]) Has(value K) bool { return slices.Contains(s.few[:s.count], value) || s.rest[value] }

// Repeats adds the value, and reports whether it was there already.
func (s *Seen[K]) Repeats(value K) bool {
	switch {
	case s.Has(value):
		return true
	case s.count < len(s.few):
		s.few[s.count] = value
		s.count++
	case s.rest == nil:
		s.rest = map[K]bool{value: true}
	default:
		s.rest[value] = true
	}
	return false
}

// Unique adds the value, and reports it as a duplicate if it was there already.
func (s *Seen[K]) Unique(at At, value K) {
	if s.Repeats(value) {
		at.Duplicate(value)
	}
}
