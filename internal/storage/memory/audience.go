package memory

import "slices"

// audience is a table's watchers, filed by what they watch, so that a write pays only for those that it may concern.
type audience struct {
	ofAll []*watcher
	// byKey has the watchers of one key, and of one namespace's directory.
	byKey map[string][]*watcher
	// byIndex has the watchers of one value of the table's Index.
	byIndex map[string][]*watcher
}

// edit replaces the list in which w belongs.
func (a *audience) edit(t *table, w *watcher, change func([]*watcher) []*watcher) {
	in := func(lists *map[string][]*watcher, name string) {
		if *lists == nil {
			*lists = map[string][]*watcher{}
		}
		if (*lists)[name] = change((*lists)[name]); len((*lists)[name]) == 0 {
			delete(*lists, name)
		}
	}
	switch key := w.keys.from; {
	case w.keys == spanOf(key, false), !w.indexed && key == t.directoryOf(key):
		in(&a.byKey, key)
	case w.indexed:
		in(&a.byIndex, w.value)
	default:
		a.ofAll = change(a.ofAll)
	}
}

func (a *audience) add(t *table, w *watcher) {
	a.edit(t, w, func(list []*watcher) []*watcher { return append(list, w) })
}

func (a *audience) remove(t *table, w *watcher) {
	a.edit(t, w, func(list []*watcher) []*watcher {
		return slices.DeleteFunc(list, func(other *watcher) bool { return other == w })
	})
}

// notify wakes the watchers that a change concerns.
func (a *audience) notify(t *table, c change) {
	each := func(list []*watcher) {
		for _, w := range list {
			w.notify(c)
		}
	}
	each(a.ofAll)
	if key := c.last().key; len(a.byKey) > 0 {
		each(a.byKey[key])
		each(a.byKey[t.directoryOf(key)])
	}
	for _, r := range [...]*Record{c.before, c.after} {
		if r != nil && len(a.byIndex) > 0 {
			each(a.byIndex[r.indexed])
		}
	}
}

func (a *audience) all() []*watcher {
	all := slices.Clone(a.ofAll)
	for _, lists := range [...]map[string][]*watcher{a.byKey, a.byIndex} {
		for _, list := range lists {
			all = append(all, list...)
		}
	}
	return all
}
