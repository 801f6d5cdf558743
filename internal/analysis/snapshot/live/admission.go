package live

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// listAdmission lists the webhook configurations and validating policies among kinds, and returns the other kinds.
// They come first, so that the kinds whose bodies their expressions read can be read whole.
func (r *reader) listAdmission(ctx context.Context, kinds []*snapshot.Kind) ([]*snapshot.Kind, error) {
	isAdmission := func(kind *snapshot.Kind) bool { return kind.Group == admissionv1.GroupName && r.opts.wantsBody(kind) }
	first := slices.DeleteFunc(slices.Clone(kinds), func(kind *snapshot.Kind) bool { return !isAdmission(kind) })
	if len(first) == 0 {
		return kinds, nil
	}
	if err := each(ctx, first, r.listKind); err != nil {
		return nil, err
	}
	found := r.found
	found.Objects = slices.Clone(found.Objects)
	read, wanted := availability.BodiesRead(snapshot.New(found)), r.opts.Bodies
	r.opts.Bodies = func(kind *snapshot.Kind) bool { return read[kind.GroupKind()] || wanted(kind) }
	return slices.DeleteFunc(kinds, func(kind *snapshot.Kind) bool { return slices.Contains(first, kind) }), nil
}
