package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"kinship.dev/kinship/internal/base/yamlsize"
)

// sniffSize is how much of a file's start decides how it is read.
const sniffSize = 16 << 10

var (
	jsonStart   = regexp.MustCompile(`^(\s*(#|//).*\n)*\s*(\[\s*)?\{\s*["}]`)
	objectStart = regexp.MustCompile(`^(\s*(#.*|---\s*)\n)*[\s\[{"-]*(apiVersion|kind)"?\s*:`)
)

var errNotText = errors.New("this is not JSON or YAML in UTF-8 or marked UTF-16, nor a gzip, xz, tar or zip file")

// text cuts a file of JSON or YAML into values, which it adds to f.
func (w *walker) text(f *file, source io.Reader) error {
	decoded := bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), sniffSize)
	head, err := decoded.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return &lineError{1 + bytes.Count(head, newline), explainEOF(err)}
	}
	start := skipTerminalText(head)
	if !f.chosen && promiseOf(f.path) == maybeObjects && !objectStart.Match(start) {
		return nil
	}
	if nul := bytes.IndexByte(head, 0); nul >= 0 {
		return &lineError{1 + bytes.Count(head[:nul], newline), errNotText}
	}
	in := &lines{in: decoded, ended: true}
	if jsonStart.Match(start) {
		if err := w.cutJSON(f, in); err != nil {
			return err
		}
	}
	// JSON may be the first of several YAML documents.
	return w.cutYAML(f, in)
}

// submit has a piece of text parsed into v.
func (w *walker) submit(v *value, p piece) error {
	if w.pieces++; w.pieces > w.limits.pieces {
		return &lineError{p.line, fmt.Errorf("the dump has more than the limit of %d objects", w.limits.pieces)}
	}
	if p.isYAML {
		p.text = escapeRedacted(p.text)
		if err := w.checkAliases(p); err != nil {
			return err
		}
	}
	p.into = v
	w.parser.add(p)
	return nil
}

// checkAliases counts what the aliases of a piece of YAML expand to against the limits.
func (w *walker) checkAliases(p piece) error {
	added, err := yamlsize.Aliased(p.text)
	switch {
	case err != nil:
		return p.locate(err)
	case added > 0 && added+int64(len(p.text)) > int64(w.limits.piece):
		return &lineError{p.line, tooLarge("an object with its YAML aliases expanded", int64(w.limits.piece))}
	}
	w.aliased += added
	if w.aliased > w.limits.aliased {
		return &lineError{p.line, tooLarge("what the dump's YAML aliases expand to", w.limits.aliased)}
	}
	return nil
}

var (
	newline       = []byte("\n")
	byteOrderMark = []byte("\uFEFF")
	// `kubectl cluster-info dump` writes Pods' logs between its lists.
	logsStart = []byte("==== START logs for ")
	dumpEnd   = []byte("Cluster info dumped to ")
)

// lines reads a file by lines, with those that belong to no document left blank.
type lines struct {
	in *bufio.Reader
	// number is that of the line last read.
	number int
	// first and ended say whether the part last read began and ended its line.
	first, ended bool
	// logsEnd is the marker that ends the logs being skipped.
	logsEnd []byte
}

// next returns a line with its ending, or part of a long one. The next call overwrites it.
func (l *lines) next() ([]byte, error) {
	part, err := l.in.ReadSlice('\n')
	switch {
	case len(part) == 0 && errors.Is(err, io.EOF) && l.logsEnd != nil:
		return nil, &lineError{l.number, errTruncated}
	case len(part) == 0 && errors.Is(err, io.EOF):
		return nil, io.EOF
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
		return nil, &lineError{l.number + 1, explainEOF(err)}
	}
	l.first, l.ended = l.ended, !errors.Is(err, bufio.ErrBufferFull)
	if l.first {
		l.number++
		// Files that were joined have marks in the middle.
		part = bytes.TrimPrefix(part, byteOrderMark)
	}
	switch {
	case l.logsEnd != nil:
		if bytes.HasSuffix(bytes.TrimSpace(part), l.logsEnd) {
			l.logsEnd = nil
		}
	case l.first && bytes.HasPrefix(part, logsStart):
		l.logsEnd = bytes.Replace(bytes.TrimSpace(part), []byte("START"), []byte("END"), 1)
	case l.first && l.ended && isTerminalText(part):
	case !l.first || !bytes.HasPrefix(part, dumpEnd):
		return part, nil
	}
	return l.blank(), nil
}

// blank stands in for the part last read.
func (l *lines) blank() []byte {
	if l.ended {
		return newline
	}
	return nil
}

// hasWord reports whether a line starts with the word, followed by space or nothing.
func hasWord(line []byte, word string) bool {
	n := len(word)
	return len(line) >= n && string(line[:n]) == word && (len(line) == n || bytes.IndexByte([]byte(" \t\r\n"), line[n]) >= 0)
}

// isBlank reports whether text is only space, or a comment.
func isBlank(text []byte) bool {
	text = bytes.TrimLeft(text, " \t\r\n")
	return len(text) == 0 || text[0] == '#'
}
