package registry

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/utils/clock"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/apiserver/openapi"
	"kinship.dev/kinship/internal/kube/catalog"
)

func (r *Registry) newBuiltin(kind *catalog.Kind) *Resource {
	if kind == bindingKind {
		return &Resource{endpoints: map[string]*Endpoint{"": r.bindingEndpoint(kind, "")}}
	}
	if kind == componentKind {
		return r.newComponents()
	}
	if !kind.Allows("get") {
		return &Resource{endpoints: map[string]*Endpoint{"": r.virtualEndpoint(kind, "", kind.GVK())}}
	}
	bound := kinds.Rules(r.release, kind)
	base := strategy{ObjectTyper: catalog.Scheme, NameGenerator: names.SimpleNameGenerator, rules: bound, clock: r.clock}
	b := behaviour{
		kind:      kind,
		newObject: func() runtime.Object { return kind.New() },
		newList: func() runtime.Object {
			list, _ := catalog.Scheme.New(kind.GroupVersion().WithKind(kind.ListName)) // Every stored kind has one.
			return list
		},
		codec:         protoCodec{bound},
		wire:          builtinWire(r.release, bound),
		table:         bound.Table(r.clock),
		predicate:     base.predicate,
		typeConverter: func() (managedfields.TypeConverter, error) { return openapi.TypeConverter(r.release, kind) },
		create:        base, deletion: base,
		updates: map[string]updateStrategy{},
		scaler:  builtinScaler(bound),
	}
	for name, part := range bound.Updates {
		b.updates[name] = partStrategy{base, part, name == "", r.loaded}
	}
	if bound.View == nil {
		b.lend = protoCodec{bound}.lend
	}
	if bound.Grace != nil {
		b.deletion = gracefulStrategy{base}
	}
	if kind == signingRequestKind {
		b.create = requesterStrategy{base}
	}
	resource := r.newResource(b, func(main *objects) {
		main.ReturnDeletedObject = bound.ReturnDeleted
		main.beginDeletion, main.held = bound.BeginDeletion, bound.Held
		if bound.Held != nil {
			main.ShouldDeleteDuringUpdate = func(_ context.Context, _ string, obj, _ runtime.Object) bool {
				return !bound.Held(obj.(catalog.Object))
			}
		}
		if bound.Lifetime > 0 {
			main.TTLFunc = func(runtime.Object, uint64, bool) (uint64, error) { return uint64(bound.Lifetime.Seconds()), nil }
		}
		if kind == serviceKind {
			r.allocateFor(main)
		}
	})
	resource.Warning = bound.Deprecation
	if kind == podKind {
		resource.endpoints["binding"] = r.bindingEndpoint(kind, "binding")
		resource.endpoints["eviction"] = r.evictionEndpoint(resource.main)
	}
	if token, ok := kind.Subresource("token"); ok {
		resource.endpoints[token.Name] = r.virtualEndpoint(kind, token.Name, token.Body)
	}
	return resource
}

// strategy adapts a built-in kind's rules to the generic store's strategy interfaces.
type strategy struct {
	runtime.ObjectTyper
	names.NameGenerator
	rules *rules.Bound
	clock clock.PassiveClock
}

func (s strategy) NamespaceScoped() bool     { return s.rules.Kind.Namespaced }
func (strategy) Canonicalize(runtime.Object) {}

func (s strategy) PrepareForCreate(_ context.Context, obj runtime.Object) {
	s.rules.PrepareCreate(obj.(catalog.Object), s.clock.Now())
}

func (s strategy) Validate(_ context.Context, obj runtime.Object) field.ErrorList {
	return s.rules.ValidateCreate(obj.(catalog.Object))
}

func (s strategy) WarningsOnCreate(_ context.Context, obj runtime.Object) []string {
	return s.rules.Warn(obj.(catalog.Object), nil)
}

func (s strategy) DefaultGarbageCollectionPolicy(context.Context) rest.GarbageCollectionPolicy {
	switch s.rules.Kind.Policy {
	case catalog.Orphan:
		return rest.OrphanDependents
	case catalog.Ignored:
		return rest.Unsupported
	}
	return rest.DeleteDependents
}

// predicate reads from each object only the fields that the selector names.
func (s strategy) predicate(byLabel labels.Selector, byField fields.Selector) storage.SelectionPredicate {
	requirements := byField.Requirements()
	getAttrs := func(stored runtime.Object) (labels.Set, fields.Set, error) {
		obj := stored.(catalog.Object)
		values := make(fields.Set, len(requirements))
		for _, requirement := range requirements {
			get := fieldGetter(s.rules, requirement.Field)
			if get == nil {
				return nil, nil, fmt.Errorf("field label not supported: %s", requirement.Field)
			}
			values[requirement.Field] = get(obj)
		}
		return obj.GetLabels(), values, nil
	}
	return storage.SelectionPredicate{Label: byLabel, Field: byField, GetAttrs: getAttrs}
}

func fieldGetter(bound *rules.Bound, name string) func(catalog.Object) string {
	switch name {
	case "metadata.name":
		return catalog.Object.GetName
	case "metadata.namespace":
		// A cluster-scoped kind with field selectors of its own does not support this one.
		if bound.Kind.Namespaced || len(bound.Fields) == 0 {
			return catalog.Object.GetNamespace
		}
	}
	return bound.Fields[name]
}

type gracefulStrategy struct{ strategy }

func (s gracefulStrategy) CheckGracefulDelete(_ context.Context, obj runtime.Object, options *metav1.DeleteOptions) bool {
	period := s.rules.Grace(obj.(catalog.Object), options.GracePeriodSeconds)
	options.GracePeriodSeconds = &period
	return true
}

// partStrategy is the update strategy of the main resource or of one subresource.
type partStrategy struct {
	strategy
	part   rules.Part[catalog.Object]
	isMain bool
	loaded loadedObjects
}

func (s partStrategy) AllowCreateOnUpdate(context.Context) bool {
	return s.isMain && s.rules.CreateOnUpdate
}

func (s partStrategy) AllowUnconditionalUpdate(context.Context) bool { return !s.rules.RequireVersion }

func (s partStrategy) PrepareForUpdate(_ context.Context, obj, old runtime.Object) {
	// The request's object has apiVersion and kind set, and the stored one does not. That must not count as a change.
	obj.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	s.part.Prepare(obj.(catalog.Object), old.(catalog.Object))
	if s.part.Stamp != nil {
		s.part.Stamp(obj.(catalog.Object), old.(catalog.Object), s.clock.Now())
	}
}

func (s partStrategy) ValidateUpdate(_ context.Context, obj, old runtime.Object) field.ErrorList {
	errs := s.part.Validate(obj.(catalog.Object), old.(catalog.Object))
	return s.loaded.dropExistingErrors(errs, old.(catalog.Object), s.part.Validate)
}

func (s partStrategy) WarningsOnUpdate(_ context.Context, obj, old runtime.Object) []string {
	return s.part.Warn(obj.(catalog.Object), old.(catalog.Object))
}

func (s partStrategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	ignored := fieldpath.NewSet()
	for _, name := range s.part.Ignores {
		ignored.Insert(fieldpath.MakePathOrDie(name))
	}
	byVersion := map[fieldpath.APIVersion]*fieldpath.Set{}
	for _, kind := range familyOf(s.rules.Kind) {
		byVersion[fieldpath.APIVersion(kind.APIVersion())] = ignored
	}
	return byVersion
}

// familyOf returns all groups and versions that serve the same stored objects as kind, including kind itself.
func familyOf(kind *catalog.Kind) []*catalog.Kind {
	if kind.ViewOf != nil {
		kind = kind.ViewOf
	}
	var family []*catalog.Kind
	for _, other := range catalog.EveryVersion() {
		if other == kind || other.ViewOf == kind {
			family = append(family, other)
		}
	}
	return family
}
