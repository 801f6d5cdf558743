package managedfields

import "strings"

// parse adds the paths of a managedFields entry to the tree. It accepts only text that Kubernetes' field manager would write back
// unchanged: canonical encoding and order, and only paths that exist in the shape. An entry from a dump or from
// another release may not qualify.
func (t *tree) parse(s *shape, fieldsV1 string) bool {
	p := parser{rest: fieldsV1, tree: *t}
	ok := p.skip("{") && p.siblings(s) && p.rest == ""
	*t = p.tree
	return ok
}

type parser struct {
	rest string
	tree tree
}

func (p *parser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// siblings reads one or more parts of a value, and the closing brace.
func (p *parser) siblings(s *shape) bool {
	if !s.divisible {
		return false
	}
	by, fields, previous := s.addressing(), s.fields, ""
	for first := true; first || p.skip(","); first = false {
		name, ok := p.name(s)
		if !ok || !first && by.compare(previous, name) >= 0 {
			return false
		}
		for len(fields) > 0 && fields[0].name != name {
			fields = fields[1:]
		}
		if s.form == record && len(fields) == 0 {
			return false
		}
		i := len(p.tree)
		p.tree, previous = append(p.tree, node{step: step{by, name}, mark: set}), name
		if p.skip("}") {
			continue
		}
		if !p.skip(self) {
			p.tree[i].mark = unmarked
		}
		inner := s.element
		if s.form == record {
			inner = fields[0].shape()
		}
		if !p.siblings(inner) {
			return false
		}
		p.tree[i].below = len(p.tree) - i - 1
	}
	return p.skip("}")
}

// name reads the name of a part of s, up to the brace that opens what is below it.
func (p *parser) name(s *shape) (name string, ok bool) {
	by := s.addressing()
	if len(p.rest) < 3 || p.rest[0] != '"' || p.rest[1] != byte(by) || p.rest[2] != ':' {
		return "", false
	}
	p.rest = p.rest[3:]
	start := p.rest
	switch by {
	case byName:
		p.rest, ok = p.rest[plainLength(p.rest):], true
	case byKey:
		ok = p.key(s.keys)
	case byValue:
		ok = p.scalar(s.element)
	}
	name = start[:len(start)-len(p.rest)]
	return name, ok && p.skip(`":{`)
}

func (p *parser) key(keys []field) bool {
	separator := "{"
	for i := range keys {
		if !p.skip(separator) || !p.skip(quote) || !p.skip(keys[i].name) || !p.skip(quote+":") || !p.scalar(keys[i].shape()) {
			return false
		}
		separator = ","
	}
	return p.skip("}")
}

// maxDigits ensures that a number is exact as a float64, which is how Kubernetes reads it.
const maxDigits = 10

func (p *parser) scalar(s *shape) bool {
	if s.form == textual && p.skip(quote) {
		p.rest = p.rest[plainLength(p.rest):]
		return p.skip(quote)
	}
	digits := p.rest[:digitsLength(p.rest)]
	p.rest = p.rest[len(digits):]
	return s.form == integer && (digits == "0" || digits != "" && digits[0] != '0' && len(digits) <= maxDigits)
}
