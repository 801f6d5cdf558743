// Package managedfields is a fast path for updating the managedFields of a built-in object. It either gives exactly the result of
// Update in Kubernetes' field manager, many times faster, or declines, and the caller falls back to that field manager.
//
// It compares the two objects, guided by a shape compiled from their Go type and schema, and merges the
// changed paths into the text of each entry. It declines any update that needs more than that.
package managedfields

import (
	"cmp"
	"reflect"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"kinship.dev/kinship/internal/kube/catalog"
)

const (
	// maxEntries is the count at which Kubernetes starts to merge the oldest entries into one.
	maxEntries = 10
	fieldsType = "FieldsV1"
)

// Updater serves one resource or subresource. It is safe for concurrent use.
type Updater struct {
	apiVersion, subresource string
	// whole covers every path that an entry may contain. written covers the paths that an update can take ownership of.
	whole, written *shape
	// keylessStatus is set if a condition may lack its key. Kubernetes gives up on that even where the status is ignored.
	keylessStatus bool
}

// NewUpdater returns the updater of a built-in kind. subresource is "", or a subresource whose body is the whole object.
// An update never changes who owns the ignored fields, which may be nil.
func NewUpdater(kind *catalog.Kind, subresource string, ignored *fieldpath.Set) *Updater {
	whole := withoutIdentity(structShape(reflect.TypeOf(kind.New()).Elem()))
	written := whole
	if ignored != nil {
		written = whole.without(func(name string) bool { return ignored.Members.Has(fieldpath.FieldNameElement(name)) })
		if !ignored.Children.Empty() {
			written = &shape{form: unsupported}
		}
	}
	return &Updater{
		apiVersion: kind.APIVersion(), subresource: subresource, whole: whole, written: written,
		keylessStatus: kind.Group == flowcontrolv1.GroupName,
	}
}

// withoutIdentity leaves out the fields that nobody manages.
func withoutIdentity(object *shape) *shape {
	object = object.without(func(name string) bool { return name == "apiVersion" || name == "kind" })
	if metadata := object.field("metadata"); metadata != nil {
		managed := metadata.shape().without(func(name string) bool {
			switch name {
			case "name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "managedFields":
				return true
			}
			return false
		})
		metadata.shape = func() *shape { return managed }
	}
	return object
}

// scratch holds the buffers of one update, which are pooled.
type scratch struct {
	differ differ
	recent recentEntries
	text   []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Update sets obj's managedFields for a write by manager that replaces live, which is an empty object on create.
// If it returns false it has changed nothing, and the caller must use Kubernetes' field manager.
//
// Entries are stamped with the wall clock, never with the cluster's clock. Timestamps decide how entries are
// ordered and merged, so they must be comparable with those that Kubernetes' field manager writes.
func (u *Updater) Update(live, obj catalog.Object, manager string) bool {
	entries := obj.GetManagedFields()
	if entries == nil || u.subresource != "" {
		entries = live.GetManagedFields()
	} else if len(entries) == 0 {
		return false // The writer asks for a reset.
	}
	if len(entries) == 0 && live.GetUID() != "" {
		obj.SetManagedFields(nil) // Once managedFields has been cleared, it stays empty until the next apply.
		return true
	}
	if len(entries) >= maxEntries || !utf8.ValidString(manager) || !u.areOrdinary(entries) {
		return false
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	before, after := reflect.ValueOf(live).Elem(), reflect.ValueOf(obj).Elem()
	if u.keylessStatus {
		if _, ok := s.differ.diff(u.whole, before, after); !ok {
			return false
		}
	}
	changes, ok := s.differ.diff(u.written, before, after)
	if !ok {
		return false
	}
	if entries, ok = u.record(s, entries, changes, cmp.Or(manager, "unknown")); ok {
		obj.SetManagedFields(entries)
	}
	return ok
}

// areOrdinary reports whether the entries are valid, distinct and in the updater's version.
func (u *Updater) areOrdinary(entries []metav1.ManagedFieldsEntry) bool {
	for i, e := range entries {
		knownOperation := e.Operation == metav1.ManagedFieldsOperationUpdate || e.Operation == metav1.ManagedFieldsOperationApply
		knownFormat := e.APIVersion == u.apiVersion && e.FieldsType == fieldsType && e.FieldsV1 != nil
		validText := utf8.ValidString(e.Manager) && utf8.ValidString(e.Subresource)
		if !knownOperation || !knownFormat || !validText || indexOf(entries, e) != i {
			return false
		}
	}
	return true
}

func indexOf(entries []metav1.ManagedFieldsEntry, writer metav1.ManagedFieldsEntry) int {
	return slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == writer.Manager && e.Operation == writer.Operation && e.Subresource == writer.Subresource
	})
}

// record returns new entries, in which manager owns the fields that it set, and nobody owns the fields that it removed.
func (u *Updater) record(s *scratch, before []metav1.ManagedFieldsEntry, changes tree, manager string) ([]metav1.ManagedFieldsEntry, bool) {
	entries := append(make([]metav1.ManagedFieldsEntry, 0, len(before)+1), before...)
	writer := -1
	if slices.ContainsFunc(changes, func(n node) bool { return n.mark == set }) {
		own := metav1.ManagedFieldsEntry{
			Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate,
			APIVersion: u.apiVersion, Subresource: u.subresource, FieldsType: fieldsType,
		}
		if writer = indexOf(entries, own); writer < 0 {
			writer, entries = len(entries), append(entries, own)
		}
		entries[writer].Time = &metav1.Time{Time: time.Now().UTC()}
	}
	after := entries[:0]
	for i, entry := range entries {
		var owned tree
		if entry.FieldsV1 != nil {
			var ok bool
			if owned, ok = s.recent.parse(u.whole, entry.FieldsV1.GetRawBytes()); !ok {
				return nil, false
			}
		}
		if i != writer && !overlaps(owned, changes) {
			after = append(after, entry)
			continue
		}
		s.text = appendFields(s.text[:0], owned, changes, i == writer)
		if len(s.text) > 0 {
			entry.FieldsV1 = &metav1.FieldsV1{}
			entry.FieldsV1.SetRawBytes(s.text) // It copies.
			after = append(after, entry)
		}
	}
	if len(after) == 0 {
		return nil, true
	}
	slices.SortFunc(after, func(a, b metav1.ManagedFieldsEntry) int {
		return cmp.Or(cmp.Compare(a.Operation, b.Operation), cmp.Compare(seconds(a.Time), seconds(b.Time)),
			cmp.Compare(a.Manager, b.Manager), cmp.Compare(a.Subresource, b.Subresource))
	})
	return after, true
}

func seconds(t *metav1.Time) int64 {
	if t == nil {
		return 0
	}
	return t.Unix()
}
