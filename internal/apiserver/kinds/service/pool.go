package service

import (
	"errors"
	"math/rand/v2"
)

var (
	errTaken      = errors.New("is already allocated")
	errOutOfRange = errors.New("is not in the valid range")
	errFull       = errors.New("range is full")
)

// pool allocates the numbers from first to last. The numbers below dynamic are the static band, from which users
// pick fixed values, so the pool uses them only when the rest are taken.
type pool struct {
	first, dynamic, last int64
	// stored counts the stored Services that use each number. A dump may have several with the same one.
	stored map[int64]int
	// pending holds the numbers that in-flight writes have reserved.
	pending map[int64]bool
}

// newPool sizes the static band as Kubernetes does: the size of the range divided by step, but between 16 and limit.
func newPool(first, last, step, limit int64) pool {
	const least = 16
	p := pool{first: first, dynamic: first, last: last, stored: map[int64]int{}, pending: map[int64]bool{}}
	if size := last - first + 1; size > least {
		p.dynamic += min(max(size/step, least), limit)
	}
	return p
}

func (p *pool) take(number int64) error {
	if number < p.first || number > p.last {
		return errOutOfRange
	}
	if p.stored[number] > 0 || p.pending[number] {
		return errTaken
	}
	p.pending[number] = true
	return nil
}

// takeAny starts at a random number, as Kubernetes does, so that no test comes to depend on a particular one.
func (p *pool) takeAny() (int64, error) {
	for _, band := range [][2]int64{{p.dynamic, p.last}, {p.first, p.dynamic - 1}} {
		size := band[1] - band[0] + 1
		if size == 0 {
			continue
		}
		start := rand.Int64N(size)
		for i := range size {
			if number := band[0] + (start+i)%size; p.take(number) == nil {
				return number, nil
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
