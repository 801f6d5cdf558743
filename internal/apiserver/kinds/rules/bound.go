package rules

import (
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/kube/catalog"
)

type object = catalog.Object

// Bound is the untyped form of For, which the registry runs. Its functions expect objects of its kind,
// and include the steps that For describes as common to all kinds.
type Bound struct {
	Kind *catalog.Kind

	Default        func(obj object)
	PrepareCreate  func(obj object, now time.Time)
	ValidateCreate func(obj object) field.ErrorList
	// Warn is given a nil old on create.
	Warn        func(obj, old object) []string
	Deprecation string
	// Updates holds the update rules of the main resource under "", and of each subresource under its name.
	Updates map[string]Part[object]

	CreateOnUpdate, RequireVersion, ReturnDeleted bool
	Lifetime                                      time.Duration

	// These are nil where the kind has no such rule.
	Parse         func(obj object) error
	Restore       func(obj object)
	Grace         func(obj object, requested *int64) int64
	BeginDeletion func(obj object, now time.Time)
	Held          func(obj object) bool
	Scale         *Scale[object]
	View          *View[object]

	Fields map[string]func(obj object) string
	Table  func(clock.PassiveClock) rest.TableConvertor
}

// Bind returns the rules, bound to the kind of T.
func (r For[T]) Bind() *Bound { return r.BindTo(catalog.For[T]()) }

// BindTo returns the rules, bound to a kind whose objects are assignable to T.
func (r For[T]) BindTo(kind *catalog.Kind) *Bound {
	if r.Name == nil {
		r.Name = check.NameIsDNSSubdomain
	}
	_, hasStatus := kind.Subresource("status")
	b := &Bound{
		Kind: kind,
		Default: func(obj object) {
			if r.Default != nil {
				r.Default(obj.(T))
			}
		},
		PrepareCreate: func(obj object, now time.Time) { r.prepareCreate(obj.(T), now, hasStatus) },
		ValidateCreate: func(obj object) field.ErrorList {
			own := append(checkObject(r.Validate, obj), checkObject(r.ValidateCreate, obj)...)
			if r.LateMetadata && len(own) > 0 {
				return own
			}
			errs := apivalidation.ValidateObjectMetaAccessor(obj, kind.Namespaced, r.Name, field.NewPath("metadata"))
			return append(append(errs, r.validateFinalizerNames(obj)...), own...)
		},
		Warn:           bindWarn(r.Warn),
		Updates:        r.updates(hasStatus),
		CreateOnUpdate: r.CreateOnUpdate, RequireVersion: r.RequireVersion, ReturnDeleted: r.ReturnDeleted,
		Lifetime: r.Lifetime, Deprecation: r.Deprecation,
		Fields: map[string]func(object) string{},
		Table: func(clock clock.PassiveClock) rest.TableConvertor {
			if len(r.Columns) == 0 {
				return rest.NewDefaultTableConvertor(kind.GroupResource())
			}
			return Table(r.Columns, clock)
		},
	}
	for name, get := range r.Fields {
		b.Fields[name] = func(obj object) string { return get(obj.(T)) }
	}
	r.bindOptional(b)
	return b
}

func (r For[T]) bindOptional(b *Bound) {
	if r.Parse != nil {
		b.Parse = func(obj object) error { return r.Parse(obj.(T)) }
	}
	if r.Restore != nil {
		b.Restore = func(obj object) { r.Restore(obj.(T)) }
	}
	if r.Grace != nil {
		b.Grace = func(obj object, requested *int64) int64 { return r.Grace(obj.(T), requested) }
	}
	if r.BeginDeletion != nil {
		b.BeginDeletion = func(obj object, now time.Time) { r.BeginDeletion(obj.(T), now) }
	}
	if r.Held != nil {
		b.Held = func(obj object) bool { return r.Held(obj.(T)) }
	}
	if r.Scale != nil {
		b.Scale = &Scale[object]{
			Get: func(obj object) (int32, int32, string) { return r.Scale.Get(obj.(T)) },
			Set: func(obj object, wanted int32) { r.Scale.Set(obj.(T), wanted) },
		}
	}
	if r.View != nil {
		b.View = &View[object]{
			ToStored:   func(obj object) object { return r.View.ToStored(obj.(T)) },
			FromStored: func(stored object) object { return r.View.FromStored(stored) },
		}
	}
}

func (r For[T]) prepareCreate(obj T, now time.Time, hasStatus bool) {
	if hasStatus && !r.KeepStatusOnCreate {
		fieldOf(obj, "Status").SetZero()
	}
	r.Gated.drop(obj, nil)
	if r.Changed != nil {
		obj.SetGeneration(1)
	}
	if r.PrepareCreate != nil {
		r.PrepareCreate(obj, now)
	}
}

func (r For[T]) updates(hasStatus bool) map[string]Part[object] {
	main := Part[object]{
		Warn: bindWarn(r.Warn),
		Prepare: func(obj, old object) {
			if hasStatus && !r.KeepStatusOnUpdate {
				fieldOf(obj, "Status").Set(fieldOf(old, "Status"))
			}
			if r.PrepareUpdate != nil {
				r.PrepareUpdate(obj.(T), old.(T))
			}
			if r.Changed != nil && r.Changed(obj.(T), old.(T)) {
				obj.SetGeneration(old.GetGeneration() + 1)
			}
		},
		Validate: func(obj, old object) field.ErrorList {
			errs := append(r.validateFinalizerNames(obj), checkObject(r.Validate, obj)...)
			if prefix := obj.GetGenerateName(); !r.AnyPrefixOnUpdate && prefix != "" && prefix != old.GetGenerateName() {
				for _, problem := range r.Name(prefix, true) {
					errs = append(errs, field.Invalid(field.NewPath("metadata", "generateName"), prefix, problem))
				}
			}
			return append(errs, checkChange(r.ValidateUpdate, obj, old)...)
		},
	}
	updates := map[string]Part[object]{}
	for name, part := range r.Parts {
		updates[name] = part.bind()
	}
	if hasStatus {
		status := r.Parts["status"].bind()
		prepareMore := status.Prepare
		status.Prepare = func(obj, old object) {
			fieldOf(obj, "Spec").Set(fieldOf(old, "Spec"))
			prepareMore(obj, old)
		}
		if !r.KeepStatusOnUpdate {
			main.Ignores = append([]string{"status"}, r.Ignores...)
			status.Ignores = append([]string{"spec"}, status.Ignores...)
		}
		updates["status"] = status
	}
	if !r.AnyFinalizersOnStatus {
		for name, part := range updates {
			validateMore := part.Validate
			part.Validate = func(obj, old object) field.ErrorList {
				return append(r.validateFinalizerNames(obj), validateMore(obj, old)...)
			}
			updates[name] = part
		}
	}
	updates[""] = main
	for name, part := range updates {
		updates[name] = r.acrossReleases(part)
	}
	return updates
}

// acrossReleases drops an update's gated fields, and lets it keep what an object from another release already has.
func (r For[T]) acrossReleases(part Part[object]) Part[object] {
	prepare, validate := part.Prepare, part.Validate
	part.Prepare = func(obj, old object) {
		r.Gated.drop(obj, old)
		prepare(obj, old)
	}
	part.Validate = func(obj, old object) field.ErrorList {
		return check.Ratchet(validate(obj, old), func() field.ErrorList { return validate(old, old) })
	}
	return part
}

func bindWarn[T object](warn func(obj, old T) []string) func(obj, old object) []string {
	return func(obj, old object) []string {
		if warn == nil {
			return nil
		}
		typedOld, _ := old.(T)
		return warn(obj.(T), typedOld)
	}
}

func (p Part[T]) bind() Part[object] {
	bound := Part[object]{
		Prepare: func(obj, old object) {
			if p.Prepare != nil {
				p.Prepare(obj.(T), old.(T))
			}
		},
		Validate: func(obj, old object) field.ErrorList { return checkChange(p.Validate, obj, old) },
		Warn:     bindWarn(p.Warn),
		Ignores:  p.Ignores,
	}
	if p.Stamp != nil {
		bound.Stamp = func(obj, old object, now time.Time) { p.Stamp(obj.(T), old.(T), now) }
	}
	return bound
}

func checkObject[T object](validate func(T) field.ErrorList, obj object) field.ErrorList {
	if validate == nil {
		return nil
	}
	return validate(obj.(T))
}

func checkChange[T object](validate func(obj, old T) field.ErrorList, obj, old object) field.ErrorList {
	if validate == nil {
		return nil
	}
	return validate(obj.(T), old.(T))
}

func fieldOf(obj object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}

// SpecChanged reports whether two objects differ in their spec.
func SpecChanged[T catalog.Object](obj, old T) bool {
	return !equality.Semantic.DeepEqual(fieldOf(obj, "Spec").Addr().Interface(), fieldOf(old, "Spec").Addr().Interface())
}
