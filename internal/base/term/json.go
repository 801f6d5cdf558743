package term

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
)

// JSON writes a value as indented JSON that is safe to print to a terminal.
func JSON(w io.Writer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := w.Write(SafeJSON(encoded.Bytes()))
	return err
}

// SafeJSON escapes the control characters that JSON allows in strings.
func SafeJSON(text []byte) []byte {
	unsafe := func(r rune) bool { return r > '~' && !strconv.IsGraphic(r) }
	if !bytes.ContainsFunc(text, unsafe) {
		return text
	}
	var safe []byte
	for _, r := range string(text) {
		if !unsafe(r) {
			safe = append(safe, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	return safe
}
