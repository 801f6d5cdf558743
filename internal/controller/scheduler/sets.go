package scheduler

// tally counts by key, and keeps no zeros.
type tally[K comparable] map[K]int64

func (t tally[K]) add(key K, amount int64) {
	if sum := t[key] + amount; sum != 0 {
		t[key] = sum
	} else {
		delete(t, key)
	}
}

type set[V comparable] map[V]struct{}

// count adds the value if sign is positive, and otherwise removes it.
func (s set[V]) count(value V, sign int64) {
	if sign > 0 {
		s[value] = struct{}{}
	} else {
		delete(s, value)
	}
}

// index has a set for each key, and keeps no empty ones.
type index[K, V comparable] map[K]set[V]

func (x index[K, V]) add(key K, value V) {
	if x[key] == nil {
		x[key] = set[V]{}
	}
	x[key][value] = struct{}{}
}

func (x index[K, V]) remove(key K, value V) {
	delete(x[key], value)
	if len(x[key]) == 0 {
		delete(x, key)
	}
}
