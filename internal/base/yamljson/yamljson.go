// Package yamljson converts YAML to JSON as sigs.k8s.io/yaml does, byte for byte. The block style that kubectl prints is converted
// directly, which is many times faster than building the library's three trees. Any other document goes to the library, and so does
// every document that has an error.
package yamljson

import (
	"bytes"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// Convert returns what yaml.YAMLToJSON returns.
func Convert(document []byte) ([]byte, error) {
	if text, ok := convertBlockStyle(document); ok {
		return text, nil
	}
	return yaml.YAMLToJSON(document)
}

// convertBlockStyle converts a block mapping or sequence. It declines anchors, tags, folded block scalars, flow collections that are not
// empty, keys that repeat or are not strings, and numbers other than decimal integers.
func convertBlockStyle(document []byte) (_ []byte, ok bool) {
	if bytes.IndexByte(document, '\r') >= 0 {
		document = bytes.ReplaceAll(document, []byte("\r\n"), []byte("\n"))
	}
	if !isOrdinaryText(document) {
		return nil, false
	}
	c := converter{cursor: cursor{text: document}, out: make([]byte, 0, len(document)), members: make([]member, 0, 32)}
	c.skipToContent()
	if c.column == atEnd || !c.node(atEnd) || c.column != atEnd {
		return nil, false
	}
	return c.out, true
}

// isOrdinaryText reports whether text is whole lines of printable characters, whose only white space is spaces, and none of which
// looks like a document marker. The rest of the package relies on the last newline to end its scans.
func isOrdinaryText(text []byte) bool {
	if !bytes.HasSuffix(text, []byte("\n")) || isMarker(text) {
		return false
	}
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case ' ' <= b && b <= '~':
		case b == '\n':
			if isMarker(text[i+1:]) {
				return false
			}
		default:
			r, size := utf8.DecodeRune(text[i:])
			if r < '\u00A0' || r == '\u2028' || r == '\u2029' || r == '\uFEFF' || utf8.RuneError <= r && r <= '\uFFFF' {
				return false
			}
			i += size - 1
		}
	}
	return true
}

func isMarker(line []byte) bool {
	return len(line) >= 3 && (string(line[:3]) == "---" || string(line[:3]) == "...")
}
