package endpointslice

import "maps"

// A ledger remembers which slice lists each of a Service's Pods, so that a turn can cost what has
// changed, not what the Service has.
type ledger struct {
	// seen has the cached slices of the last turn. A slice that has changed is another pointer.
	seen   map[*slice]bool
	holder map[string]*slice
}

// A scope is the part of a Service that a turn must look at.
type scope struct {
	reviewed, trusted []*slice
	// pods has all that the reviewed slices list, and none that the trusted ones do.
	pods map[string]bool
}

// scope brings the ledger up to date, and returns what changes to the slices and the Pods touch. If a
// Pod is listed twice, neither the result nor the ledger is sound.
func (l *ledger) scope(current []*slice, changedPods map[string]bool) (work scope, sound bool) {
	work.pods = map[string]bool{}
	maps.Copy(work.pods, changedPods)
	if l.holder == nil {
		l.holder = map[string]*slice{}
	}
	present, touched := make(map[*slice]bool, len(current)), map[*slice]bool{}
	for _, s := range current {
		present[s] = true
		// An empty slice has no Pod to bring it up, yet must go once there is another.
		if !l.seen[s] || len(s.Endpoints) == 0 {
			touched[s] = true
		}
		delete(l.seen, s)
	}
	for gone := range l.seen {
		for i := range gone.Endpoints {
			name := podName(&gone.Endpoints[i])
			delete(l.holder, name)
			work.pods[name] = true
		}
	}
	l.seen = present
	for s := range touched {
		for i := range s.Endpoints {
			name := podName(&s.Endpoints[i])
			if l.holder[name] != nil {
				return scope{}, false
			}
			l.holder[name] = s
		}
	}
	for name := range changedPods {
		touched[l.holder[name]] = true
	}
	for _, s := range current {
		if !touched[s] {
			work.trusted = append(work.trusted, s)
			continue
		}
		work.reviewed = append(work.reviewed, s)
		for i := range s.Endpoints {
			work.pods[podName(&s.Endpoints[i])] = true
		}
	}
	return work, true
}
