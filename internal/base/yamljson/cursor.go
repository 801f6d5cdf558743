package yamljson

import "bytes"

// atEnd is the column of a cursor that has read everything, and the indentation of the document itself.
const atEnd = -1

// cursor is a position in a document.
type cursor struct {
	text []byte
	pos  int
	// column is that of the node at which the cursor last stopped.
	column int
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' }

// spacesAt counts the spaces from a position that is not the end of the text.
func (c *cursor) spacesAt(pos int) int {
	end := pos
	for c.text[end] == ' ' {
		end++
	}
	return end - pos
}

// lineEnd returns the position of the next newline.
func (c *cursor) lineEnd() int { return c.pos + bytes.IndexByte(c.text[c.pos:], '\n') }

// at reports whether the cursor is at an indicator, such as the dash of a sequence entry.
func (c *cursor) at(indicator byte) bool {
	return c.text[c.pos] == indicator && isSpace(c.text[c.pos+1])
}

// skipBlankLines moves from the start of a line to the next character that is not white space, and counts the lines that it passes.
func (c *cursor) skipBlankLines() (count int) {
	for ; c.pos < len(c.text); count++ {
		c.column = c.spacesAt(c.pos)
		c.pos += c.column
		if c.text[c.pos] != '\n' {
			return count
		}
		c.pos++
	}
	c.column = atEnd
	return count
}

// skipToContent is like skipBlankLines, but also passes comments.
func (c *cursor) skipToContent() {
	c.skipBlankLines()
	c.skipComments()
}

func (c *cursor) skipComments() {
	for c.column != atEnd && c.text[c.pos] == '#' {
		c.pos = c.lineEnd() + 1
		c.skipBlankLines()
	}
}

// endLine passes spaces. If only a comment, or nothing, is left of the line, it moves to the next line and returns true.
func (c *cursor) endLine() bool {
	spaces := c.spacesAt(c.pos)
	c.pos += spaces
	if spaces > 0 && c.text[c.pos] == '#' {
		c.pos = c.lineEnd()
	}
	if c.text[c.pos] != '\n' {
		return false
	}
	c.pos++
	return true
}

// nextLine is like endLine, but goes on to the next node.
func (c *cursor) nextLine() bool {
	if !c.endLine() {
		return false
	}
	c.skipToContent()
	return true
}
