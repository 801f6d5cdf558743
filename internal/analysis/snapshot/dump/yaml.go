package dump

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
)

// anchor may also match inside a string, which only costs the time to parse a List in one piece.
var anchor = regexp.MustCompile(`[:\[,-] +&[\w-]+(\s|$)`)

// cutYAML reads to the end of the file. It finds documents, and the items of lists, by how lines
// start: a parser would hold the whole of a List as one tree.
func (w *walker) cutYAML(f *file, in *lines) error {
	doc := w.newDocument(f, in.number+1)
	var line []byte
	for {
		part, err := in.next()
		if errors.Is(err, io.EOF) {
			if err := doc.add(line); err != nil {
				return err
			}
			return doc.end()
		}
		if err != nil {
			return err
		}
		line = append(line, part...)
		if len(line) > w.limits.piece {
			return &lineError{in.number, tooLarge("a line", int64(w.limits.piece))}
		}
		if !in.ended {
			continue
		}
		marker := hasWord(line, "---") || hasWord(line, "...")
		if marker || doc.repeats(line) {
			if err := doc.end(); err != nil {
				return err
			}
			doc = w.newDocument(f, in.number)
			if marker {
				line = bytes.TrimLeft(line[3:], " \t")
			}
			doc.repeats(line)
		}
		if bytes.HasPrefix(line, []byte("%YAML ")) {
			line = append(line[:0], '\n')
		}
		if err := doc.add(line); err != nil {
			return err
		}
		line = line[:0]
	}
}

type place int

const (
	atStart place = iota
	inHead
	afterItemsKey
	inItems
)

// document is one YAML document on its way to the parser.
type document struct {
	*walker
	file  *file
	value *value
	// held is the document so far, for as long as it is small enough to be parsed whole.
	held    []byte
	cutting bool

	hasAPIVersion, hasKind bool

	// line is the number of the next line to cut.
	line       int
	place      place
	indent     int
	head, item piece
}

func (w *walker) newDocument(f *file, line int) *document {
	return &document{walker: w, file: f, value: &value{}, line: line, head: piece{line: line, isYAML: true}}
}

// repeats records the document's apiVersion and kind, and reports whether a line repeats either. That happens where output
// was appended to a file without a document marker, and a parser would keep only the last part.
func (d *document) repeats(line []byte) (repeated bool) {
	switch {
	case hasWord(line, "apiVersion:"):
		repeated, d.hasAPIVersion = d.hasAPIVersion, true
	case hasWord(line, "kind:"):
		repeated, d.hasKind = d.hasKind, true
	}
	return repeated
}

func (d *document) add(line []byte) error {
	if d.cutting {
		return d.cut(line)
	}
	d.held = append(d.held, line...)
	if len(d.held) > d.limits.anchored {
		return d.cutHeld()
	}
	return nil
}

func (d *document) cutHeld() error {
	held := d.held
	d.held, d.cutting = nil, true
	for line := range bytes.Lines(held) {
		if err := d.cut(line); err != nil {
			return err
		}
	}
	return nil
}

// cut adds a line to the head of the document, or to one of its items.
func (d *document) cut(line []byte) error {
	if len(line) == 0 {
		return nil
	}
	if !isBlank(line) {
		if err := d.advance(line); err != nil {
			return err
		}
	}
	to := &d.head
	if d.place == inItems {
		to = &d.item
		d.head.skipped++
	}
	to.text = append(to.text, line...)
	if len(to.text) > d.limits.piece {
		return &lineError{to.line, tooLarge("an object", int64(d.limits.piece))}
	}
	d.line++
	return nil
}

// advance moves to the place where a line that is not blank belongs.
func (d *document) advance(line []byte) error {
	indent := len(line) - len(bytes.TrimLeft(line, " "))
	dash := hasWord(line[indent:], "-")
	switch {
	case dash && (d.place == atStart || d.place == afterItemsKey):
		d.value.isArray, d.value.isCut = d.place == atStart, true
		d.place, d.indent, d.head.skipAt = inItems, indent, d.line
	case d.place != inItems:
		d.place = inHead
		if hasWord(line, "items:") && isBlank(line[len("items:"):]) {
			d.place = afterItemsKey
		}
		return nil
	case dash && indent == d.indent:
	case indent > 0 || line[0] == '\t':
		return nil
	default:
		d.place = inHead
		if err := d.endItem(); err != nil {
			return err
		}
		return d.advance(line)
	}
	err := d.endItem()
	d.item.line = d.line
	return err
}

func (d *document) endItem() error {
	if len(d.item.text) == 0 {
		return nil
	}
	item, p := &value{}, piece{line: d.item.line, text: slices.Clone(d.item.text), isYAML: true}
	p.text[d.indent] = ' ' // The dash.
	d.value.items, d.item.text = append(d.value.items, item), d.item.text[:0]
	return d.submit(item, p)
}

func (d *document) end() error {
	// Items that share anchors cannot be parsed apart.
	if bytes.IndexByte(d.held, '&') >= 0 && anchor.Match(d.held) {
		d.head.text, d.place = d.held, inHead
		d.line += bytes.Count(d.held, newline)
	} else if err := d.cutHeld(); err != nil {
		return err
	}
	if d.place == atStart {
		return nil
	}
	if err := d.endItem(); err != nil {
		return err
	}
	d.value.lastLine = d.line - 1
	d.file.values = append(d.file.values, d.value)
	return d.submit(d.value, d.head)
}
