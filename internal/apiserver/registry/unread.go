package registry

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	storageerrors "k8s.io/apiserver/pkg/storage/errors"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

// unreadDeleter is the fast path for a controller's delete that concerns no admission plugin. The result is never read, so
// it makes the same writes as the generic store but decodes as little as it can.
type unreadDeleter struct {
	generic  *genericregistry.Store
	storage  unreadStorage
	graceful bool
}

// newUnreadDeleter returns nil for a kind whose deletes do more than the generic store's.
func (r *Registry) newUnreadDeleter(main *objects, backend *memory.Store, b behaviour) *unreadDeleter {
	if main.beginDeletion != nil || main.AfterDelete != nil || b.convertsByWebhook || b.kind == priorityClassKind {
		return nil
	}
	generic := *main.deleter
	unread := unreadStorage{generic.Storage.Storage, backend, r.decoderOf(b.kind)}
	generic.Storage.Storage = unread
	_, graceful := b.deletion.(rest.RESTGracefulDeleteStrategy)
	return &unreadDeleter{&generic, unread, graceful}
}

var errHeld = errors.New("the object has finalizers or is already terminating")

func (d *unreadDeleter) delete(ctx context.Context, name string, options *metav1.DeleteOptions) error {
	if !d.graceful && requestedPolicy(options) == metav1.DeletePropagationBackground {
		if err := d.removeUnlessHeld(ctx, name, options.Preconditions); !errors.Is(err, errHeld) {
			return err
		}
	}
	_, _, err := d.generic.Delete(memory.WithBorrowing(ctx, true), name, rest.ValidateAllObjectFunc, options)
	return err
}

func (d *unreadDeleter) removeUnlessHeld(ctx context.Context, name string, given *metav1.Preconditions) error {
	key, err := d.generic.KeyFunc(ctx, name)
	if err != nil {
		return err
	}
	err = d.storage.Delete(ctx, key, nil, (*storage.Preconditions)(given), refuseIfHeld, nil, storage.DeleteOptions{})
	if err != nil {
		return storageerrors.InterpretDeleteError(err, d.generic.DefaultQualifiedResource, name)
	}
	return nil
}

// metadata returns what the store keeps decoded of an object.
func (d *unreadDeleter) metadata(ctx context.Context, name string) (catalog.Object, error) {
	key, err := d.generic.KeyFunc(ctx, name)
	if err != nil {
		return nil, err
	}
	record := d.storage.backend.Current(key)
	if record == nil {
		return nil, apierrors.NewNotFound(d.generic.DefaultQualifiedResource, name)
	}
	return d.storage.decoder.read(record, record.Decoded(), false)
}

func refuseIfHeld(_ context.Context, stored runtime.Object) error {
	if obj := stored.(metav1.Object); len(obj.GetFinalizers()) > 0 || obj.GetDeletionTimestamp() != nil {
		return errHeld
	}
	return nil
}

// unreadStorage does not decode the results of its writes, where that is safe.
type unreadStorage struct {
	storage.Interface
	backend *memory.Store
	decoder *decoder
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
	validate storage.ValidateObjectFunc, _ runtime.Object, _ storage.DeleteOptions,
) error {
	return s.backend.Remove(ctx, key, func(record *memory.Record) error {
		obj, err := s.decoder.read(record, record.Decoded(), false)
		if err == nil {
			err = preconditions.Check(key, obj)
		}
		if err == nil {
			err = validate(ctx, obj)
		}
		return err
	})
}
