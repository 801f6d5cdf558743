// Package rules defines how a built-in kind declares its defaults, validation, subresources and table columns,
// much like a REST strategy in Kubernetes. Rules are pure: they read nothing but the objects that they are given.
package rules

import (
	"time"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kinship.dev/kinship/internal/kube/catalog"
)

// For holds the rules of the kind whose objects have the type T, such as *corev1.Pod. Every field
// is optional.
//
// A write runs Default, mutating admission, Gated, Prepare*, the checks of metadata, Validate, then
// ValidateCreate or ValidateUpdate. If the catalog gives the kind a status subresource, a create
// clears the status and an update keeps the old one, both before Prepare*.
//
// old shares memory with the controllers' caches, and so does a spec or status that the new object has taken over from it. A rule
// must copy such a part before it changes anything that the part points to.
type For[T catalog.Object] struct {
	// Name checks metadata.name. The default is a DNS subdomain.
	Name apivalidation.ValidateNameFunc
	// BareFinalizers accepts finalizers that have no domain.
	BareFinalizers bool
	// AnyFinalizersOnStatus accepts finalizers that have no domain, but only in writes to subresources.
	AnyFinalizersOnStatus bool
	// AnyPrefixOnUpdate skips the validation of generateName on update.
	AnyPrefixOnUpdate bool
	// LateMetadata reports errors in a new object's metadata only if the rest of the object is valid.
	LateMetadata bool
	// Ignores lists the top-level fields, besides status, that a write to the main resource never takes over in managedFields.
	Ignores []string
	// Parse returns an error for a body that cannot be decoded, although it fits the Go type. That is a bad request.
	Parse func(obj T) error
	// Default sets the fields that a request left out. It also runs for subresources, and may run twice.
	Default func(obj T)
	// Restore runs on an object read from storage, and sets the defaults that protobuf does not preserve. The object may be
	// a shallow copy, so Restore must change nothing that its fields point to.
	Restore func(obj T)

	// Gated also runs for subresources.
	Gated GatedFields[T]

	PrepareCreate func(obj T, now time.Time)
	PrepareUpdate func(obj, old T)
	// KeepStatusOnCreate lets a create set the status, as a kubelet does for its Node.
	KeepStatusOnCreate bool
	// KeepStatusOnUpdate lets a write to the main resource set the status. Every write then takes over any field in managedFields.
	KeepStatusOnUpdate bool

	// Validate runs on create and on update.
	Validate       func(obj T) field.ErrorList
	ValidateCreate func(obj T) field.ErrorList
	ValidateUpdate func(obj, old T) field.ErrorList
	// Warn returns Warning headers for an accepted write. On create, old is nil.
	Warn func(obj, old T) []string
	// Deprecation, if set, is sent as a Warning header on every response.
	Deprecation string

	// Changed is set on kinds that have a generation, and says whether an update raises it.
	// SpecChanged is the usual answer.
	Changed func(obj, old T) bool
	// CreateOnUpdate lets a PUT create the object.
	CreateOnUpdate bool
	// RequireVersion refuses an update that carries no resourceVersion.
	RequireVersion bool
	// ReturnDeleted makes DELETE respond with the object instead of a Status.
	ReturnDeleted bool
	// Lifetime, if set, is the object's TTL, measured from its last write.
	Lifetime time.Duration

	// Grace is set on kinds that are deleted gracefully. It returns the period in seconds, given the
	// one that the request named, if any.
	Grace func(obj T, requested *int64) int64
	// BeginDeletion, if set, is called by the first DELETE, which then marks the object as terminating instead of removing it.
	BeginDeletion func(obj T, now time.Time)
	// Held reports whether something other than metadata.finalizers blocks the removal of a terminating object.
	Held func(obj T) bool

	// Parts are the subresources that edit a part of the object, by name. "status" needs an entry
	// only to add to the default, which keeps everything but the status as it was.
	Parts map[string]Part[T]
	// Scale is required if the catalog gives the kind a scale subresource.
	Scale *Scale[T]
	// View is required if the catalog sets the kind's ViewOf.
	View *View[T]

	// Fields are the field selectors beyond metadata.name and metadata.namespace.
	Fields map[string]func(obj T) string
	// Columns are the whole table, in order. With none, it shows the name and creation time.
	Columns []Column[T]
}

// Part is a subresource that edits a part of an object. The main rules' Prepare*, Validate* and
// Changed do not run for it.
type Part[T catalog.Object] struct {
	// Prepare restores from old whatever this subresource may not change.
	Prepare func(obj, old T)
	// Stamp runs after Prepare, and sets the timestamps that the server maintains.
	Stamp    func(obj, old T, now time.Time)
	Validate func(obj, old T) field.ErrorList
	Warn     func(obj, old T) []string
	// Ignores lists the top-level fields that a write to this subresource never takes over in managedFields.
	Ignores []string
}

// Scale shows an object as an autoscaling/v1 Scale.
type Scale[T catalog.Object] struct {
	Get func(obj T) (wanted, actual int32, selector string)
	Set func(obj T, wanted int32)
}

// View converts between a kind and the one under which its objects are stored. Neither function
// may change its argument, though the result may share memory with it.
type View[T catalog.Object] struct {
	ToStored   func(obj T) catalog.Object
	FromStored func(stored catalog.Object) T
}
