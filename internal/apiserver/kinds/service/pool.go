package service

import (
	"errors"
	"math/rand/v2"
	"slices"
)

var (
	errTaken      = errors.New("is already allocated")
	errOutOfRange = errors.New("is not in the valid range")
	errFull       = errors.New("range is full")
)

// A span is the numbers from first to last. Those below dynamic are the static band, from which users pick fixed values,
// so a pool uses them only when the rest are taken.
type span struct{ first, dynamic, last int64 }

// newSpan sizes the static band as Kubernetes does: the size of the range divided by step, but between 16 and limit.
func newSpan(first, last, step, limit int64) span {
	const least = 16
	s := span{first, first, last}
	if size := last - first + 1; size > least {
		s.dynamic += min(max(size/step, least), limit)
	}
	return s
}

// pool allocates the numbers of its spans, which may overlap.
type pool struct {
	spans []span
	// stored counts the stored Services that use each number. A dump may have several with the same one.
	stored map[int64]int
	// pending holds the numbers that in-flight writes have reserved.
	pending map[int64]bool
	// recorded holds the numbers that have an IPAddress, whatever its parent is.
	recorded map[int64]bool
}

func newPool(initial span) pool {
	return pool{spans: []span{initial}, stored: map[int64]int{}, pending: map[int64]bool{}, recorded: map[int64]bool{}}
}

func (p *pool) contains(number int64) bool {
	return slices.ContainsFunc(p.spans, func(s span) bool { return s.first <= number && number <= s.last })
}

func (p *pool) take(number int64) error {
	if !p.contains(number) {
		return errOutOfRange
	}
	if p.stored[number] > 0 || p.pending[number] || p.recorded[number] {
		return errTaken
	}
	p.pending[number] = true
	return nil
}

// takeAny starts at a random span and number, as Kubernetes does, so that no test comes to depend on a particular one.
func (p *pool) takeAny() (int64, error) {
	for _, chosen := range rand.Perm(len(p.spans)) {
		s := p.spans[chosen]
		for _, band := range [][2]int64{{s.dynamic, s.last}, {s.first, s.dynamic - 1}} {
			size := band[1] - band[0] + 1
			if size <= 0 {
				continue
			}
			start := rand.Int64N(size)
			for i := range size {
				if number := band[0] + (start+i)%size; p.take(number) == nil {
					return number, nil
				}
			}
		}
	}
	return 0, errFull
}

func (p *pool) count(number int64, delta int) {
	p.stored[number] += delta
	if p.stored[number] == 0 {
		delete(p.stored, number)
	}
}
