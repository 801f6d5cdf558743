package reconcile

// item is a key that is waiting or being reconciled. The pool's lock guards it.
type item[K comparable] struct {
	key K
	// ticket is the key's position in the order in which all keys were enqueued.
	ticket         uint64
	previous, next *item[K]
	// lane is where the key waits or, if it is dirty, will wait.
	lane lane
	// dirty means that the key was added while it was running.
	running, dirty bool
}

// line is a queue's keys in one lane, oldest first.
type line[K comparable] struct{ first, last *item[K] }

func (l *line[K]) push(it *item[K]) {
	it.previous, it.next = l.last, nil
	if l.last == nil {
		l.first = it
	} else {
		l.last.next = it
	}
	l.last = it
}

func (l *line[K]) remove(it *item[K]) {
	if it.previous == nil {
		l.first = it.next
	} else {
		it.previous.next = it.next
	}
	if it.next == nil {
		l.last = it.previous
	} else {
		it.next.previous = it.previous
	}
	it.previous, it.next = nil, nil
}
