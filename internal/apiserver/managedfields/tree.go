package managedfields

// tree is a set of field paths, or of changes to them, flattened in pre-order: each node is followed by its descendants.
// Siblings are in FieldsV1 order.
type tree []node

type node struct {
	step
	mark  mark
	below int
}

type mark uint8

const (
	unmarked mark = iota // only leads to other paths
	set                  // in an entry, owned; in changes, added or modified
	removed
)

// split returns the first node, those below it, and its later siblings.
func (t tree) split() (first node, below, rest tree) {
	end := 1 + t[0].below
	return t[0], t[1:end], t[end:]
}

// firstOf compares the heads of two sorted sequences. One that has ended comes last.
func firstOf[T any](a, b []T, compare func(a, b *T) int) int {
	switch {
	case len(a) == 0:
		return 1
	case len(b) == 0:
		return -1
	}
	return compare(&a[0], &b[0])
}

// overlaps reports whether any of the changes is at a path that is owned.
func overlaps(owned, changes tree) bool {
	for len(owned) > 0 && len(changes) > 0 {
		mine, mineBelow, laterOwned := owned.split()
		change, changesBelow, laterChanges := changes.split()
		order := mine.by.compare(mine.name, change.name)
		if order == 0 && (mine.mark == set && change.mark != unmarked || overlaps(mineBelow, changesBelow)) {
			return true
		}
		if order <= 0 {
			owned = laterOwned
		}
		if order >= 0 {
			changes = laterChanges
		}
	}
	return false
}

// self marks, in FieldsV1, a path that is owned and has owned paths below it.
const self = `".":{},`

// appendFields appends, as FieldsV1, the paths that one manager owns after the changes, or nothing if it owns none.
// The manager that made the changes (isWriter) gains the paths that it set. Any other change to a path removes it.
func appendFields(text []byte, owned, changes tree, isWriter bool) []byte {
	start := len(text)
	text = appendSiblings(append(text, '{'), owned, changes, isWriter)
	if len(text) == start+1 {
		return text[:start]
	}
	text[len(text)-1] = '}'
	return text
}

// appendSiblings ends each member that it writes with a comma.
func appendSiblings(text []byte, owned, changes tree, isWriter bool) []byte {
	for len(owned) > 0 || isWriter && len(changes) > 0 {
		order := firstOf(owned, changes, func(a, b *node) int { return a.by.compare(a.name, b.name) })
		var n node
		var ownedBelow, changesBelow tree
		var owns bool
		if order <= 0 {
			n, ownedBelow, owned = owned.split()
			owns = n.mark == set
		}
		if order >= 0 {
			n, changesBelow, changes = changes.split()
			if n.mark != unmarked {
				owns = isWriter && n.mark == set
			}
		}
		start := len(text)
		text = append(append(append(text, '"', byte(n.by), ':'), n.name...), `":{`...)
		opened := len(text)
		if owns {
			text = append(text, self...)
		}
		marked := len(text)
		text = appendSiblings(text, ownedBelow, changesBelow, isWriter)
		switch {
		case len(text) > marked:
			text = append(text[:len(text)-1], "},"...)
		case owns:
			text = append(text[:opened], "},"...)
		default:
			text = text[:start]
		}
	}
	return text
}
