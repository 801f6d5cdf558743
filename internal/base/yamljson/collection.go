package yamljson

import (
	"bytes"
	"slices"
)

const (
	// maxDepth is far below the library's limit, and bounds how often sorting copies a value.
	maxDepth = 100
	// maxKey is a little below the 1,024 characters within which YAML wants a key's colon.
	maxKey = 1000
)

// converter writes JSON as it reads YAML. A method that converts a node leaves the cursor at the next one, and returns false to decline
// the document. Its argument, parent, is the column of the collection that holds the node.
type converter struct {
	cursor
	out   []byte
	depth int
	// members has those of every mapping that is open.
	members []member
	// scratch holds a scalar whose value differs from its text.
	scratch []byte
}

// member is a key, and the part of the output that has it and its value.
type member struct {
	key        []byte
	start, end int
}

// node converts a node that starts its line, or follows a dash.
func (c *converter) node(parent int) bool {
	if c.at('-') {
		return c.sequence()
	}
	start := c.cursor
	if key, isKey := c.key(); isKey {
		return c.mapping(start.column, key)
	}
	c.cursor = start
	return parent != atEnd && c.scalar(parent)
}

// nodeBelow converts a value that does not start on the line of its key or dash. There may be none.
func (c *converter) nodeBelow(parent int) bool {
	if c.column > parent {
		return c.node(parent)
	}
	c.out = append(c.out, "null"...)
	return true
}

func (c *converter) sequence() bool {
	if c.depth++; c.depth > maxDepth {
		return false
	}
	column, separator := c.column, byte('[')
	for c.column == column && c.at('-') {
		c.out, separator = append(c.out, separator), ','
		dash := c.pos
		c.pos++
		if !c.nextLine() {
			c.column = column + c.pos - dash
		}
		if !c.nodeBelow(column) {
			return false
		}
	}
	c.out = append(c.out, ']')
	c.depth--
	return c.column <= column
}

// mapping converts a mapping whose first key has been read.
func (c *converter) mapping(column int, key []byte) bool {
	if c.depth++; c.depth > maxDepth {
		return false
	}
	first, sorted := len(c.members), true
	c.out = append(c.out, '{')
	for {
		start := len(c.out)
		c.out = append(appendString(c.out, key), ':')
		if !c.value(column) || c.column > column {
			return false
		}
		c.members = append(c.members, member{key, start, len(c.out)})
		if c.column < column {
			break
		}
		next, isKey := c.key()
		if !isKey {
			return false
		}
		sorted = sorted && bytes.Compare(key, next) < 0
		c.out, key = append(c.out, ','), next
	}
	if !sorted && !c.sort(c.members[first:]) {
		return false
	}
	c.out, c.members = append(c.out, '}'), c.members[:first]
	c.depth--
	return true
}

// value converts what follows a key's colon.
func (c *converter) value(parent int) bool {
	switch {
	case !c.nextLine():
		return c.scalar(parent)
	case c.column == parent && c.at('-'):
		return c.sequence()
	}
	return c.nodeBelow(parent)
}

// key reads a key that is a string, and its colon.
func (c *converter) key() (key []byte, ok bool) {
	start := c.pos
	if isQuote(c.text[start]) {
		key, ok = c.quoted()
		key = slices.Clone(key)
		ok = ok && bytes.IndexByte(c.text[start:c.pos], '\n') < 0
	} else if c.startsPlain() {
		key = c.plainLine()
		ok = kindOf(key) == stringKind && string(key) != "<<"
	}
	if !ok || !c.at(':') || c.pos-start > maxKey {
		return nil, false
	}
	c.pos++
	return key, true
}

// sort puts the members at the end of the output in the order of their keys. It returns false if a key repeats.
func (c *converter) sort(members []member) bool {
	start := members[0].start
	c.scratch, c.out = append(c.scratch[:0], c.out[start:]...), c.out[:start]
	slices.SortFunc(members, func(a, b member) int { return bytes.Compare(a.key, b.key) })
	for i, m := range members {
		if i > 0 {
			if bytes.Equal(members[i-1].key, m.key) {
				return false
			}
			c.out = append(c.out, ',')
		}
		c.out = append(c.out, c.scratch[m.start-start:m.end-start]...)
	}
	return true
}
