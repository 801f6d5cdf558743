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

// pool hands out the numbers from first to last. It picks those below dynamic only when the rest
// are gone, since users choose their fixed numbers there.
type pool struct {
	first, dynamic, last int64
	// stored counts the stored Services that have each number, of which a dump may bring several.
	stored map[int64]int
	// pending has the numbers of writes under way.
	pending map[int64]bool
}

// newPool keeps for fixed choices, as Kubernetes does, one number in every step, up to a limit.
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

// takeAny starts at a random number, as Kubernetes does, so that no test comes to expect one.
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
	if p.stored[number] += delta; p.stored[number] == 0 {
		delete(p.stored, number)
	}
}
