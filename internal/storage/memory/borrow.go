package memory

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
)

// A Lender decodes a stored object, sharing what it can with the form that is kept decoded, and reports whether it could. Only
// the input of an update must be complete: the Lender may leave managedFields out of the others.
type Lender func(decoded runtime.Object, stored []byte, into runtime.Object, complete bool) bool

type borrowingKey struct{}

// WithBorrowing returns a context that says whether reads, creates and updates may use the Resource's Lend instead of decoding.
// A caller that borrows may set an object's own fields, but must change nothing that they point to.
func WithBorrowing(ctx context.Context, borrowing bool) context.Context {
	if isBorrowing(ctx) == borrowing {
		return ctx
	}
	return context.WithValue(ctx, borrowingKey{}, borrowing)
}

func isBorrowing(ctx context.Context) bool {
	borrowing, _ := ctx.Value(borrowingKey{}).(bool)
	return borrowing
}

// decodeOrBorrow fills into from a stored value, and from its decoded form if there is one and the request may borrow.
func (s *Store) decodeOrBorrow(ctx context.Context, decoded runtime.Object, stored []byte, into runtime.Object, complete bool) error {
	if decoded != nil && s.resource.Lend != nil && isBorrowing(ctx) && s.resource.Lend(decoded, stored, into, complete) {
		return nil
	}
	return s.decode(stored, into)
}

// read is decodeRecord for a request that may borrow.
func (s *Store) read(ctx context.Context, r *Record, into runtime.Object) error {
	err := s.decodeOrBorrow(ctx, r.Decoded(), r.Value(), into, false)
	setRevision(r.revision, into)
	return err
}
