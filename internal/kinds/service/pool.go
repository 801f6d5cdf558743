package service

import (
	"errors"
	"math/rand/v2"

	"k8s.io/apimachinery/pkg/types"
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
	holders              map[int64]types.NamespacedName
}

// newPool keeps for fixed choices, as Kubernetes does, one number in every step, up to a limit.
func newPool(first, last, step, limit int64) pool {
	const least = 16
	p := pool{first: first, dynamic: first, last: last}
	if size := last - first + 1; size > least {
		p.dynamic += min(max(size/step, least), limit)
	}
	return p
}

func (p *pool) take(number int64, holder types.NamespacedName) error {
	if number < p.first || number > p.last {
		return errOutOfRange
	}
	if _, taken := p.holders[number]; taken {
		return errTaken
	}
	if p.holders == nil {
		p.holders = map[int64]types.NamespacedName{}
	}
	p.holders[number] = holder
	return nil
}

// takeAny starts at a random number, as Kubernetes does, so that no test comes to expect one.
func (p *pool) takeAny(holder types.NamespacedName) (int64, error) {
	for _, band := range [][2]int64{{p.dynamic, p.last}, {p.first, p.dynamic - 1}} {
		size := band[1] - band[0] + 1
		if size == 0 {
			continue
		}
		start := rand.Int64N(size)
		for i := range size {
			if number := band[0] + (start+i)%size; p.take(number, holder) == nil {
				return number, nil
			}
		}
	}
	return 0, errFull
}

// free does nothing if the number has since gone to another holder.
func (p *pool) free(number int64, holder types.NamespacedName) {
	if p.holders[number] == holder {
		delete(p.holders, number)
	}
}
