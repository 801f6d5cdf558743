package memory

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
)

// A Lender fills into with a shallow copy of a decoded object, and reports whether it could. stored is the object's stored form if
// into is the input of an update, and so must be complete. Otherwise it is nil.
type Lender func(decoded runtime.Object, stored []byte, into runtime.Object) bool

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

// lend is Resource.Lend for a request that may not borrow, and for an object that may be nil.
func (s *Store) lend(ctx context.Context, decoded runtime.Object, stored []byte, into runtime.Object) bool {
	return decoded != nil && s.resource.Lend != nil && isBorrowing(ctx) && s.resource.Lend(decoded, stored, into)
}

// read is decodeRecord for a request that may borrow.
func (s *Store) read(ctx context.Context, r *Record, into runtime.Object) error {
	if s.lend(ctx, r.Decoded(), nil, into) {
		return nil
	}
	return s.decodeRecord(r, into)
}
