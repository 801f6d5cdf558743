package images

import (
	"fmt"
	"io"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	// maxBytes and maxFiles bound what one pull or archive unpacks.
	maxBytes = 32 << 30
	maxFiles = 2_000_000

	maxLayers     = 127
	maxJSON       = 8 << 20
	maxIndexDepth = 8
	maxImages     = 1000
	// maxPath and maxLinks are Linux's own limits on a path's length, and on the symlinks followed in it.
	maxPath  = 4096
	maxLinks = 40
)

type limits struct{ bytes, files int64 }

func (l limits) tooLarge() error {
	return fmt.Errorf("it unpacks to more than the limit of %sB", resource.NewQuantity(l.bytes, resource.BinarySI))
}

// bound returns a reader that fails once r has given more than the limit.
func (l limits) bound(r io.Reader) io.Reader {
	var total int64
	return countingReader{r, func(n int) error {
		if total += int64(n); total > l.bytes {
			return l.tooLarge()
		}
		return nil
	}}
}

// budget counts what the layers of one pull or archive have unpacked.
type budget struct {
	limits       limits
	bytes, files atomic.Int64
}

// charge counts one file, before it is written.
func (b *budget) charge(size int64) error {
	if size > b.limits.bytes || b.bytes.Add(size) > b.limits.bytes {
		return b.limits.tooLarge()
	}
	if b.files.Add(1) > b.limits.files {
		return fmt.Errorf("it has more than the limit of %d files", b.limits.files)
	}
	return nil
}
