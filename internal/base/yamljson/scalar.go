package yamljson

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// scalar converts a scalar, or an empty collection.
func (c *converter) scalar(parent int) bool {
	switch first := c.text[c.pos]; {
	case isQuote(first):
		value, ok := c.quoted()
		c.out = appendString(c.out, value)
		return ok && c.nextLine()
	case first == '|':
		return c.literal(parent)
	case first == '{' && c.text[c.pos+1] == '}', first == '[' && c.text[c.pos+1] == ']':
		c.out = append(c.out, c.text[c.pos:c.pos+2]...)
		c.pos += 2
		return c.nextLine()
	}
	return c.startsPlain() && c.plain(parent)
}

func isQuote(b byte) bool { return b == '"' || b == '\'' }

func (c *cursor) startsPlain() bool {
	switch c.text[c.pos] {
	case '-', '?', ':':
		return !isSpace(c.text[c.pos+1])
	case ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '\'', '"', '%', '@', '`':
		return false
	}
	return true
}

// plainLine reads a plain scalar as far as a key's colon, a comment or the end of the line, without the spaces before those.
func (c *cursor) plainLine() []byte {
	text, start, end := c.text, c.pos, c.pos
	for i := start; ; i++ {
		switch b := text[i]; {
		case b > ':':
		case b == '\n', b == ':' && isSpace(text[i+1]), b == ' ' && text[i+1] == '#':
			c.pos = end
			return text[start:end]
		case b == ' ':
			continue
		}
		end = i + 1
	}
}

// plain converts a plain scalar, which goes on for as long as lines are indented more than its parent.
func (c *converter) plain(parent int) bool {
	value := c.plainLine()
	for folded := false; ; folded = true {
		commented := c.text[c.pos+c.spacesAt(c.pos)] == '#'
		if !c.endLine() {
			return false
		}
		blank := c.skipBlankLines()
		if commented || c.column <= parent || c.text[c.pos] == '#' {
			break
		}
		if !folded {
			c.scratch = append(c.scratch[:0], value...)
		}
		c.scratch = append(appendFold(c.scratch, blank), c.plainLine()...)
		value = c.scratch
	}
	c.skipComments()
	switch kind := kindOf(value); kind {
	case unsureKind:
		return false
	case stringKind:
		c.out = appendString(c.out, value)
	case integerKind:
		c.out = append(c.out, value...)
	default:
		c.out = append(c.out, kind...)
	}
	return true
}

// appendFold appends what a line break within a scalar stands for, given the number of blank lines after it.
func appendFold(value []byte, blank int) []byte {
	if blank == 0 {
		return append(value, ' ')
	}
	return appendNewlines(value, blank)
}

func appendNewlines(value []byte, count int) []byte {
	for range count {
		value = append(value, '\n')
	}
	return value
}

// quoted reads a scalar in single or double quotes into c.scratch.
func (c *converter) quoted() (value []byte, ok bool) {
	quote := c.text[c.pos]
	c.scratch = c.scratch[:0]
	for c.pos++; c.pos < len(c.text); {
		switch b := c.text[c.pos]; {
		case b == '\'' && quote == b && c.text[c.pos+1] == b:
			c.scratch = append(c.scratch, b)
			c.pos += 2
		case b == quote:
			c.pos++
			return c.scratch, true
		case b == '\\' && quote == '"':
			if !c.escape() {
				return nil, false
			}
		case isSpace(b):
			start := c.pos
			c.pos += c.spacesAt(start)
			if c.text[c.pos] == '\n' {
				c.pos++
				c.scratch = appendFold(c.scratch, c.skipBlankLines())
			} else {
				c.scratch = append(c.scratch, c.text[start:c.pos]...)
			}
		default:
			c.scratch = append(c.scratch, b)
			c.pos++
		}
	}
	return nil, false
}

// escape reads a backslash and what it escapes.
func (c *converter) escape() bool {
	const letters, meanings = `0abtnvfre "\`, "\x00\a\b\t\n\v\f\r\x1b \"\\"
	letter := c.text[c.pos+1]
	c.pos += 2
	if letter == '\n' {
		c.scratch = appendNewlines(c.scratch, c.skipBlankLines())
		return true
	}
	if i := strings.IndexByte(letters, letter); i >= 0 {
		c.scratch = append(c.scratch, meanings[i])
		return true
	}
	width := strings.IndexByte("xuU", letter) // These take 2, 4 and 8 digits.
	if width < 0 {
		return false
	}
	end := min(c.pos+2<<width, len(c.text))
	code, err := strconv.ParseUint(string(c.text[c.pos:end]), 16, 31)
	c.scratch, c.pos = utf8.AppendRune(c.scratch, rune(code)), end
	return err == nil && utf8.ValidRune(rune(code))
}

// literal converts a block scalar that starts with a bar.
func (c *converter) literal(parent int) bool {
	var chomping byte
	indent := 0
	for c.pos++; !isSpace(c.text[c.pos]); c.pos++ {
		switch b := c.text[c.pos]; {
		case (b == '-' || b == '+') && chomping == 0:
			chomping = b
		case '1' <= b && b <= '9' && indent == 0:
			indent = parent + int(b-'0')
		default:
			return false
		}
	}
	if !c.endLine() {
		return false
	}
	if indent == 0 {
		indent = max(c.leadingIndent(), parent+1)
	}
	value, newlines := c.literalLines(indent)
	switch {
	case chomping == '+':
		value = appendNewlines(value, newlines)
	case chomping == 0 && len(value) > 0:
		value = append(value, '\n')
	}
	c.out = appendString(c.out, value)
	c.skipToContent()
	return true
}

// leadingIndent returns the greatest indentation from here to the first line that is not blank.
func (c *cursor) leadingIndent() (indent int) {
	for line := range bytes.Lines(c.text[c.pos:]) {
		rest := bytes.TrimLeft(line, " ")
		indent = max(indent, len(line)-len(rest))
		if len(rest) > 1 {
			break
		}
	}
	return indent
}

// literalLines reads a block scalar's lines into c.scratch, apart from the newlines at its end, which it counts.
func (c *converter) literalLines(indent int) (value []byte, newlines int) {
	c.scratch = c.scratch[:0]
	for c.pos < len(c.text) {
		spaces, end := min(c.spacesAt(c.pos), indent), c.lineEnd()
		if c.pos+spaces < end {
			if spaces < indent {
				break
			}
			c.scratch, newlines = append(appendNewlines(c.scratch, newlines), c.text[c.pos+indent:end]...), 0
		}
		c.pos = end + 1
		newlines++
	}
	return c.scratch, newlines
}

// appendString appends a JSON string, escaped as encoding/json escapes it.
func appendString(out, value []byte) []byte {
	for _, b := range value {
		if b < ' ' || b > '~' || b == '"' || b == '\\' || b == '<' || b == '>' || b == '&' {
			quoted, _ := json.Marshal(string(value)) // Every string has a JSON form.
			return append(out, quoted...)
		}
	}
	return append(append(append(out, '"'), value...), '"')
}
