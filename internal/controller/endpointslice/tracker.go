package endpointslice

import "maps"

// A tracker remembers which slice lists each of a Service's Pods, so that the cost of a reconcile depends on what has
// changed, not on the size of the Service.
type tracker struct {
	// seen has the cached slices as of the last reconcile. A slice that has changed since has a different pointer.
	seen   map[*slice]bool
	holder map[string]*slice
}

// A scope is the part of a Service that one reconcile must examine.
type scope struct {
	reviewed, trusted []*slice
	// pods has every Pod that the reviewed slices list, and none that the trusted slices list.
	pods map[string]bool
}

// scope updates the tracker, and returns the slices and Pods that the changes affect. If a Pod is listed twice,
// consistent is false, and neither the result nor the tracker may be used.
func (l *tracker) scope(current []*slice, changedPods map[string]bool) (work scope, consistent bool) {
	work.pods = map[string]bool{}
	maps.Copy(work.pods, changedPods)
	if l.holder == nil {
		l.holder = map[string]*slice{}
	}
	present, touched := make(map[*slice]bool, len(current)), map[*slice]bool{}
	for _, s := range current {
		present[s] = true
		// No Pod change points to an empty slice, but it must be deleted once there is another slice.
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
