package managedfields

import (
	"cmp"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// step is one element of a field path. name is the text as it appears inside the quotes in FieldsV1, where a list's key is
// JSON within JSON, as in `k:{\"name\":\"web\"}`. Only keys made of plain strings and non-negative integers are supported,
// since those need no further escaping and can be sorted without decoding them.
type step struct {
	by   addressing
	name string
}

// addressing is the letter before the colon in a FieldsV1 name. It says how a value's parts are identified.
type addressing byte

const (
	byName  addressing = 'f'
	byKey   addressing = 'k'
	byValue addressing = 'v'
)

const quote = `\"`

func (s *shape) addressing() addressing {
	switch {
	case s.form != list:
		return byName
	case len(s.keys) > 0:
		return byKey
	}
	return byValue
}

// compare orders the names of two siblings as FieldsV1 does. List keys sort by their values, not their text.
func (by addressing) compare(a, b string) int {
	if by == byName || a == b {
		return strings.Compare(a, b)
	}
	i, inString := 0, false
	for ; i < len(a) && i < len(b) && a[i] == b[i]; i++ {
		inString = inString != (a[i] == '\\')
	}
	a, b = a[i:], b[i:]
	if inString {
		return strings.Compare(a[:plainLength(a)], b[:plainLength(b)])
	}
	return cmp.Or(cmp.Compare(digitsLength(a), digitsLength(b)), strings.Compare(a, b))
}

// isPlain marks the bytes that no JSON encoder escapes in a string.
var isPlain = func() (plain [256]bool) {
	for c := ' '; c <= '~'; c++ {
		plain[c] = !strings.ContainsRune(`"\<>&`, c)
	}
	return plain
}()

func plainLength(s string) int {
	for i := range len(s) {
		if !isPlain[s[i]] {
			return i
		}
	}
	return len(s)
}

func digitsLength(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }

// appendKey appends the FieldsV1 name of a list's element.
func appendKey(text []byte, s *shape, element reflect.Value) (_ []byte, ok bool) {
	if len(s.keys) == 0 {
		return appendScalar(text, element)
	}
	if element = content(element); !element.IsValid() {
		return text, false
	}
	separator := byte('{')
	for i := range s.keys {
		key := &s.keys[i]
		v := key.in(element)
		if !v.IsValid() {
			v = key.fallback
		}
		text = append(append(text, separator), quote...)
		text = append(append(text, key.name...), quote+":"...)
		if text, ok = appendScalar(text, content(v)); !ok {
			return text, false
		}
		separator = ','
	}
	return append(text, '}'), true
}

func appendScalar(text []byte, v reflect.Value) ([]byte, bool) {
	switch {
	case v.Kind() == reflect.String:
		return append(append(append(text, quote...), v.String()...), quote...), plainLength(v.String()) == v.Len()
	case v.CanInt():
		return strconv.AppendInt(text, v.Int(), 10), 0 <= v.Int() && v.Int() <= math.MaxInt32
	}
	return text, false
}
