package managedfields

// recentEntries remembers the paths of the entries that were parsed last. The Pods of one template have the same text in
// most of theirs, and most updates leave most entries as they were.
type recentEntries [8]parsedEntry

type parsedEntry struct {
	shape *shape
	text  string
	paths tree
}

// parse returns the paths of an entry, which are valid until the next call. It fails where tree.parse does.
func (r *recentEntries) parse(s *shape, fieldsV1 []byte) (tree, bool) {
	i := 0
	for i < len(r)-1 && (r[i].shape != s || r[i].text != string(fieldsV1)) {
		i++
	}
	found := r[i]
	if found.shape != s || found.text != string(fieldsV1) {
		found = parsedEntry{s, string(fieldsV1), found.paths[:0]}
		if !found.paths.parse(s, found.text) {
			r[i] = parsedEntry{}
			return nil, false
		}
	}
	copy(r[1:i+1], r[:i])
	r[0] = found
	return found.paths, true
}
