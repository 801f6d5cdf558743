package registry

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	storageerrors "k8s.io/apiserver/pkg/storage/errors"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

// unreadDeleter is the fast path for a controller's delete that concerns no admission plugin. The result is never read, so
// it makes the same writes as the generic store but skips much of the decoding, which is most of their cost.
type unreadDeleter struct {
	generic  *genericregistry.Store
	metadata *memory.Store
	graceful bool
}

// newUnreadDeleter returns nil for a kind whose deletes do more than the generic store's.
func (r *Registry) newUnreadDeleter(main *objects, b behaviour) *unreadDeleter {
	if main.beginDeletion != nil || main.AfterDelete != nil || b.convertsByWebhook || b.kind == priorityClassKind {
		return nil
	}
	metadata := r.db.Store(memory.Resource{
		Prefix: prefixOf(b.kind), GroupResource: b.kind.GroupResource(), Codec: runtime.NoopEncoder{Decoder: metadataDecoder{b.kind}},
	})
	generic := *main.deleter
	generic.Storage.Storage = unreadStorage{generic.Storage.Storage, metadata}
	_, graceful := b.deletion.(rest.RESTGracefulDeleteStrategy)
	return &unreadDeleter{&generic, metadata, graceful}
}

var errHeld = errors.New("the object has finalizers or is already terminating")

func (d *unreadDeleter) delete(ctx context.Context, name string, options *metav1.DeleteOptions) error {
	if !d.graceful && requestedPolicy(options) == metav1.DeletePropagationBackground {
		if err := d.removeUnlessHeld(ctx, name, options.Preconditions); !errors.Is(err, errHeld) {
			return err
		}
	}
	_, _, err := d.generic.Delete(ctx, name, rest.ValidateAllObjectFunc, options)
	return err
}

func (d *unreadDeleter) removeUnlessHeld(ctx context.Context, name string, given *metav1.Preconditions) error {
	key, err := d.generic.KeyFunc(ctx, name)
	if err != nil {
		return err
	}
	refuseIfHeld := func(_ context.Context, stored runtime.Object) error {
		if obj := stored.(metav1.Object); len(obj.GetFinalizers()) > 0 || obj.GetDeletionTimestamp() != nil {
			return errHeld
		}
		return nil
	}
	preconditions := (*storage.Preconditions)(given)
	err = d.metadata.Delete(ctx, key, &metav1.PartialObjectMetadata{}, preconditions, refuseIfHeld, nil, storage.DeleteOptions{})
	return storageerrors.InterpretDeleteError(err, d.generic.DefaultQualifiedResource, name)
}

// unreadStorage does not decode the results of its writes, where that is safe.
type unreadStorage struct {
	storage.Interface
	metadata *memory.Store
}

func (s unreadStorage) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, cached runtime.Object,
) error {
	// With a resourceVersion precondition, the generic store needs the result's version for the removal that follows.
	if preconditions == nil || preconditions.ResourceVersion == nil {
		out = nil
	}
	return s.Interface.GuaranteedUpdate(ctx, key, out, ignoreNotFound, preconditions, update, cached)
}

func (s unreadStorage) Delete(ctx context.Context, key string, _ runtime.Object, preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc, _ runtime.Object, options storage.DeleteOptions,
) error {
	return s.metadata.Delete(ctx, key, &metav1.PartialObjectMetadata{}, preconditions, validate, nil, options)
}

// metadataDecoder reads any stored object of its kind as *metav1.PartialObjectMetadata.
type metadataDecoder struct{ kind *catalog.Kind }

func (d metadataDecoder) Decode(data []byte, _ *schema.GroupVersionKind,
	into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	return into, nil, decodeMetadata(d.kind, data, &into.(*metav1.PartialObjectMetadata).ObjectMeta)
}
