package live

import (
	"context"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// readWhole reads the bodies of the objects that Needs.Whole chooses. One that may not be read stays without a body.
func (r *reader) readWhole(ctx context.Context) error {
	var chosen []int
	for i, obj := range r.found.Objects {
		if !obj.HasBody() && r.opts.Whole(obj) {
			chosen = append(chosen, i)
		}
	}
	return each(ctx, chosen, func(ctx context.Context, i int) error {
		whole, err := r.reread(ctx, r.found.Objects[i])
		if whole != nil {
			r.found.Objects[i] = whole
		}
		return err
	})
}

// reread returns an object with its body, or nil if it may not be read or has been replaced.
func (r *reader) reread(ctx context.Context, obj *snapshot.Object) (whole *snapshot.Object, _ error) {
	kind := r.index.Kind(obj.GroupVersionKind().GroupKind())
	got, err := r.api.get(ctx, addressOf(kind, obj.Namespace, obj.Name), true)
	if fatal(ctx, err) {
		return nil, err
	}
	if err == nil && got.UID == obj.UID {
		whole = got
	}
	return whole, nil
}
