package rules

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Through returns a stored kind's rules for another version of it that has none of its own. Each rule runs on a converted
// copy of the object. The stored kind must not have a scale subresource, or be deleted gracefully.
func (b *Bound) Through(kind *catalog.Kind, view View[object]) *Bound {
	stored := func(obj object) object {
		if obj == nil {
			return nil
		}
		return view.ToStored(obj)
	}
	edit := func(obj object, change func(stored object)) {
		converted, gvk := stored(obj), obj.GetObjectKind().GroupVersionKind()
		change(converted)
		reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(view.FromStored(converted)).Elem())
		obj.GetObjectKind().SetGroupVersionKind(gvk)
	}
	through := &Bound{
		Kind: kind, View: &view,
		Default:        func(obj object) { edit(obj, b.Default) },
		PrepareCreate:  func(obj object, now time.Time) { edit(obj, func(obj object) { b.PrepareCreate(obj, now) }) },
		ValidateCreate: func(obj object) field.ErrorList { return b.ValidateCreate(stored(obj)) },
		Warn:           func(obj, old object) []string { return b.Warn(stored(obj), stored(old)) },
		Updates:        map[string]Part[object]{},
		CreateOnUpdate: b.CreateOnUpdate, RequireVersion: b.RequireVersion, ReturnDeleted: b.ReturnDeleted,
		Fields: map[string]func(object) string{},
		Table:  func(clock clock.PassiveClock) rest.TableConvertor { return tableThrough{b.Table(clock), view} },
	}
	for name, part := range b.Updates {
		converted := Part[object]{
			Prepare:  func(obj, old object) { edit(obj, func(obj object) { part.Prepare(obj, stored(old)) }) },
			Validate: func(obj, old object) field.ErrorList { return part.Validate(stored(obj), stored(old)) },
			Warn:     func(obj, old object) []string { return part.Warn(stored(obj), stored(old)) },
			Ignores:  part.Ignores,
		}
		if part.Stamp != nil {
			converted.Stamp = func(obj, old object, now time.Time) {
				edit(obj, func(obj object) { part.Stamp(obj, stored(old), now) })
			}
		}
		through.Updates[name] = converted
	}
	for name, get := range b.Fields {
		through.Fields[name] = func(obj object) string { return get(stored(obj)) }
	}
	return through
}

// tableThrough prints a view with the stored kind's columns.
type tableThrough struct {
	stored rest.TableConvertor
	view   View[object]
}

func (t tableThrough) ConvertToTable(ctx context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	items, list := []runtime.Object{obj}, &metav1.List{}
	if listed, ok := obj.(metav1.ListMetaAccessor); ok {
		list.ListMeta = *listed.GetListMeta().(*metav1.ListMeta)
		var err error
		if items, err = meta.ExtractList(obj); err != nil {
			return nil, err
		}
	} else {
		list.ResourceVersion = obj.(object).GetResourceVersion()
	}
	for _, item := range items {
		list.Items = append(list.Items, runtime.RawExtension{Object: t.view.ToStored(item.(object))})
	}
	table, err := t.stored.ConvertToTable(ctx, list, options)
	if err != nil {
		return nil, err
	}
	for i := range table.Rows {
		table.Rows[i].Object.Object = items[i]
	}
	return table, nil
}
