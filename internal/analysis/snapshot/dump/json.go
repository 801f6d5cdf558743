package dump

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// jsonCutter streams a run of JSON values, and the items of those that are lists.
type jsonCutter struct {
	*walker
	feed   jsonFeed
	tokens *jsontext.Decoder
}

// cutJSON reads to the end of the file, or to a YAML document marker.
func (w *walker) cutJSON(f *file, in *lines) error {
	c := &jsonCutter{walker: w, feed: jsonFeed{lines: in, limit: w.limits.piece}}
	c.tokens = jsontext.NewDecoder(&c.feed, snapshot.Lenient)
	for {
		v := &value{}
		var err error
		switch c.tokens.PeekKind() {
		case '{':
			err = c.object(v)
		case '[':
			v.isArray = true
			err = c.array(v)
		default:
			err = c.item(v)
		}
		if err == io.EOF { //nolint:errorlint // Only the bare error is a clean end.
			return nil
		}
		if err != nil {
			return c.locate(err)
		}
		f.values = append(f.values, v)
	}
}

// object submits the items of an object one by one, and then the rest of it.
func (c *jsonCutter) object(v *value) error {
	if _, err := c.tokens.ReadToken(); err != nil {
		return err
	}
	head := piece{line: c.lineAt(0), text: []byte("{")}
	for c.tokens.PeekKind() != '}' {
		name, err := c.tokens.ReadValue()
		if err != nil {
			return err
		}
		before := len(head.text)
		head.text = append(append(head.text, name...), ':')
		if string(name) == `"items"` && c.tokens.PeekKind() == '[' {
			head.text, v.isCut = head.text[:before], true
			if err := c.array(v); err != nil {
				return err
			}
			continue
		}
		member, err := c.tokens.ReadValue()
		if err != nil {
			return err
		}
		head.text = append(append(head.text, member...), ',')
	}
	if _, err := c.tokens.ReadToken(); err != nil {
		return err
	}
	head.text, c.feed.taken = append(bytes.TrimSuffix(head.text, []byte(",")), '}'), 0
	return c.submit(v, head)
}

func (c *jsonCutter) array(v *value) error {
	_, err := c.tokens.ReadToken()
	for err == nil && c.tokens.PeekKind() != ']' {
		item := &value{}
		v.items = append(v.items, item)
		err = c.item(item)
	}
	if err == nil {
		_, err = c.tokens.ReadToken()
	}
	return err
}

func (c *jsonCutter) item(v *value) error {
	text, err := c.tokens.ReadValue()
	if err != nil {
		return err
	}
	c.feed.taken = 0
	return c.submit(v, piece{line: c.lineAt(0) - bytes.Count(text, newline), text: slices.Clone(text)})
}

// lineAt returns the line that lies so many bytes ahead of the decoder.
func (c *jsonCutter) lineAt(ahead int64) int {
	unread := c.tokens.UnreadBuffer()
	return 1 + c.feed.newlines - bytes.Count(unread[min(max(ahead, 0), int64(len(unread))):], newline)
}

func (c *jsonCutter) locate(err error) error {
	var located *lineError
	var syntax *jsontext.SyntacticError
	switch {
	case errors.As(err, &located):
		return located
	case errors.Is(err, io.ErrUnexpectedEOF):
		return &lineError{c.feed.lines.number, errTruncated}
	case errors.As(err, &syntax):
		return &lineError{c.lineAt(syntax.ByteOffset - c.tokens.InputOffset()), malformedJSON(syntax.Err)}
	}
	return &lineError{c.lineAt(0), err}
}

// jsonFeed gives the decoder a file's lines, without comments.
type jsonFeed struct {
	lines    *lines
	pending  []byte
	err      error
	newlines int
	// taken is how much has been read since the last piece, and limit how much may be.
	taken, limit int
}

func (f *jsonFeed) Read(p []byte) (int, error) {
	if f.taken > f.limit {
		return 0, &lineError{f.lines.number, tooLarge("an object", int64(f.limit))}
	}
	// Short reads keep lineAt cheap.
	p = p[:min(len(p), sniffSize)]
	n := 0
	for n < len(p) && (len(f.pending) > 0 || f.err == nil) {
		if len(f.pending) == 0 {
			f.fill()
		}
		copied := copy(p[n:], f.pending)
		n, f.pending = n+copied, f.pending[copied:]
	}
	if n == 0 {
		return 0, f.err
	}
	f.taken += n
	f.newlines += bytes.Count(p[:n], newline)
	return n, nil
}

// fill relies on the fact that no line of JSON starts inside a string.
func (f *jsonFeed) fill() {
	f.pending, f.err = f.lines.next()
	switch {
	case f.err != nil || !f.lines.first:
	case hasWord(f.pending, "---") && isBlank(f.pending[3:]):
		f.pending, f.err = nil, io.EOF
	case f.lines.ended && isComment(f.pending):
		f.pending = newline
	case f.lines.ended:
		f.pending = nullRedacted(f.pending)
	}
}

func isComment(line []byte) bool {
	for _, b := range line {
		if b != ' ' && b != '\t' {
			return b == '#' || b == '/' && bytes.HasPrefix(bytes.TrimSpace(line), []byte("//"))
		}
	}
	return false
}
