// Package term prints escaped, coloured and aligned text to a terminal.
// A Printer accepts only Text, and every way to make a Text escapes its input, so untrusted strings cannot control the terminal.
package term

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// Safe replaces control characters, line breaks, direction marks and invalid UTF-8 with Go escapes,
// since a terminal would interpret or hide them.
func Safe(text string) string {
	unsafe := func(r rune) bool { return r == utf8.RuneError || !strconv.IsGraphic(r) }
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unsafe(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Style is a colour or weight, as the parameter of an ANSI escape.
type Style string

// The styles. They use the terminal's own palette, so that they suit its background.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// Text is part of a line, in one or more styles. The zero value is empty.
type Text []span

type span struct {
	style Style
	text  string
}

// Bolder returns the style in bold.
func (s Style) Bolder() Style { return Style(strings.TrimSuffix("1;"+string(s), ";")) }

// Text returns the text, made Safe, in this style.
func (s Style) Text(text string) Text { return Text{{s, Safe(text)}} }

// Textf is like Text, but takes a format string.
func (s Style) Textf(format string, args ...any) Text { return s.Text(fmt.Sprintf(format, args...)) }

// Join returns the parts that are not empty, with a separator between them.
func Join(separator string, parts ...Text) Text {
	var joined Text
	for _, part := range parts {
		if part.empty() {
			continue
		}
		if len(joined) > 0 && separator != "" {
			joined = append(joined, Plain.Text(separator)...)
		}
		joined = append(joined, part...)
	}
	return joined
}

func (t Text) empty() bool {
	for _, s := range t {
		if s.text != "" {
			return false
		}
	}
	return true
}

// Width returns how many columns the text takes.
func (t Text) Width() int {
	width := 0
	for _, s := range t {
		if utf8.RuneCountInString(s.text) == len(s.text) {
			width += len(s.text)
		} else {
			width += uniseg.StringWidth(s.text)
		}
	}
	return width
}

// Printer writes lines. Flush it at the end.
type Printer struct {
	out    *bufio.Writer
	colour bool
	width  int
}

// NewPrinter returns a printer that uses colour if w is a terminal, unless NO_COLOR is set or TERM
// is "dumb". CLICOLOR_FORCE turns colour on in a pipe too.
func NewPrinter(w io.Writer) *Printer {
	p := &Printer{out: bufio.NewWriter(w), width: Width(w)}
	forced := os.Getenv("CLICOLOR_FORCE")
	p.colour = os.Getenv("NO_COLOR") == "" && (p.width > 0 || forced != "" && forced != "0")
	return p
}

// NewPlainPrinter returns a printer that uses no colour, and wraps paragraphs at a width.
func NewPlainPrinter(w io.Writer, width int) *Printer {
	return &Printer{out: bufio.NewWriter(w), width: width}
}

// String returns the text without its styles.
func (t Text) String() string {
	var plain strings.Builder
	for _, s := range t {
		plain.WriteString(s.text)
	}
	return plain.String()
}

// Width returns the terminal's width in columns, or 0 if w is not a terminal or TERM is "dumb".
func Width(w io.Writer) int {
	file, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// Line prints the parts, with nothing between them, as one line.
func (p *Printer) Line(parts ...Text) {
	line := p.out.AvailableBuffer()
	for _, part := range parts {
		for _, s := range part {
			if p.colour && s.style != Plain && s.text != "" {
				line = fmt.Appendf(line, "\x1b[%sm%s\x1b[0m", s.style, s.text)
			} else {
				line = append(line, s.text...)
			}
		}
	}
	_, _ = p.out.Write(append(line, '\n')) // Flush returns the first error.
}

// Flush writes what is buffered, and returns the first error of any write.
func (p *Printer) Flush() error { return p.out.Flush() }
