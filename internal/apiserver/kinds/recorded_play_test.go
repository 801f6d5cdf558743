package kinds_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/kube/catalog"
)

// A step is written as a verb, or as `verb [subresource]: argument`.
type step struct {
	verb, part string
	argument   any
}

func (s *step) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &s.verb) == nil {
		return nil
	}
	var fields object
	if err := json.Unmarshal(data, &fields); err != nil || len(fields) != 1 {
		return errors.Join(fmt.Errorf("step %s is not one verb and its argument", data), err)
	}
	for key, value := range fields {
		s.verb, s.part, _ = strings.Cut(key, " ")
		s.argument = value
	}
	return nil
}

func (s step) String() string {
	words := []string{s.verb, s.part}
	if s.argument != nil {
		words = append(words, compact(s.argument))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// player takes the steps of one script. At most one object of its making exists at a time.
type player struct {
	t      *testing.T
	server server
	base   object
	// kind is the version through which the object is addressed, and name is empty if there is none.
	kind *catalog.Kind
	name string
	// usual holds the lines of the first answer, which the answers to later creates leave out.
	usual []string
}

// play returns the transcript of a script.
func play(t *testing.T, server server, s script) string {
	t.Helper()
	p := &player{t: t, server: server, base: edited(object{"metadata": object{"name": "x"}}, s.Object)}
	defer p.remove()
	out := "== " + s.Name + "\n"
	for _, step := range slices.Concat([]step{{verb: "create"}}, s.Steps) {
		out += step.String() + "\n"
		for _, line := range p.take(step) {
			out += strings.TrimRight("  "+line, " ") + "\n"
		}
	}
	return out + "\n"
}

func (p *player) take(s step) []string {
	edit, _ := s.argument.(object)
	switch s.verb {
	case "create":
		return p.create(edited(p.base, edit))
	case "traits":
		return p.traits()
	}
	if p.name == "" && !p.post(p.base).ok() {
		p.t.Fatalf("%s: there is no object, and the script's own is refused", s)
	}
	switch s.verb {
	case "patch", "try", "update", "replace":
		return p.change(s, edit)
	case "as":
		p.kind = p.kindOf(fmt.Sprint(s.argument), p.kind.Name)
		return describe(nil, p.send(http.MethodGet, "", nil))
	case "get":
		return describe(nil, p.send(http.MethodGet, "/"+s.part, nil))
	case "delete":
		before := p.send(http.MethodGet, "", nil).body
		return describe(before, p.send(http.MethodDelete, "", edit))
	case "table":
		return describeTable(p.server.send(p.t, request{
			method: http.MethodGet, path: p.collection() + "/" + url.PathEscape(p.name),
			accept: "application/json;as=Table;v=v1;g=meta.k8s.io",
		}))
	case "select":
		return p.selectByField(fmt.Sprint(s.argument))
	}
	p.t.Fatalf("unknown step %s", s)
	return nil
}

func (p *player) create(obj object) []string {
	a := p.post(obj)
	lines := describe(obj, a)
	if !a.ok() {
		return lines
	}
	if p.usual == nil {
		p.usual = slices.Clone(lines[1:])
		return lines
	}
	var missing []string
	for _, line := range p.usual {
		if !slices.Contains(lines, line) {
			missing = append(missing, strings.Fields(line)[0])
		}
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(p.usual, line) })
	missing = slices.DeleteFunc(missing, func(path string) bool {
		return slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, path+" ") })
	})
	if len(missing) > 0 {
		lines = append(lines, "without "+strings.Join(missing, ", "))
	}
	return lines
}

// post creates an object in place of the present one.
func (p *player) post(obj object) answer {
	p.remove()
	p.kind = p.kindOf(at[string](obj, "apiVersion"), at[string](obj, "kind"))
	a := p.server.send(p.t, request{method: http.MethodPost, path: p.collection() + "?fieldValidation=Strict", body: obj})
	if a.ok() {
		p.name = at[string](a.body, "metadata.name")
	}
	return a
}

func (p *player) change(s step, edit object) []string {
	path := "/" + s.part
	current := p.send(http.MethodGet, path, nil)
	if !current.ok() { // Some subresources cannot be read.
		current = p.send(http.MethodGet, "", nil)
	}
	wanted := edited(current.body, edit)
	path += "?fieldValidation=Strict"
	switch s.verb {
	case "replace":
		wanted = edited(edited(p.base, object{"metadata.name": p.name}), edit)
		fallthrough
	case "update":
		return describe(wanted, p.send(http.MethodPut, path, wanted))
	case "try":
		path += "&dryRun=All"
	}
	return describe(wanted, p.send(http.MethodPatch, path, mergePatch(current.body, wanted)))
}

func (p *player) selectByField(selectors string) []string {
	var lines []string
	for selector := range strings.FieldsSeq(selectors) {
		a := p.server.send(p.t, request{method: http.MethodGet, path: p.collection() + "?fieldSelector=" + url.QueryEscape(selector)})
		found := slices.ContainsFunc(at[[]any](a.body, "items"), func(item any) bool {
			return at[string](item.(object), "metadata.name") == p.name
		})
		lines = append(lines, fmt.Sprint(selector, " ", a.code, " ", found))
	}
	return lines
}

// traits asks what every kind decides for itself: names, finalizers, and the forms of PUT and DELETE.
func (p *player) traits() []string {
	var names []string
	for _, name := range []string{"a.b", "1a", "a:B", "a%b", "<a*64>", "<a*254>"} {
		if p.post(edited(p.base, object{"metadata.name": name})).ok() {
			names = append(names, name)
		}
	}
	bare := object{"metadata.finalizers": []any{"bare"}}
	lines := []string{
		"names accepted: " + strings.Join(names, " "),
		fmt.Sprint("create with a bare finalizer: ", p.post(edited(p.base, bare)).code),
	}
	unversioned := edited(p.post(p.base).body, object{"metadata": object{"resourceVersion": nil, "uid": nil}})
	lines = append(lines,
		fmt.Sprint("update without a version: ", p.send(http.MethodPut, "", unversioned).code),
		fmt.Sprint("add a bare finalizer: ", p.send(http.MethodPatch, "?dryRun=All", edited(nil, bare)).code),
		"delete answers with: "+at[string](p.send(http.MethodDelete, "", nil).body, "kind"))
	p.remove()
	p.name = at[string](p.base, "metadata.name")
	defer p.remove()
	return append(lines, fmt.Sprint("update of nothing: ", p.send(http.MethodPut, "", p.base).code))
}

// remove gets rid of the object, whatever holds it.
func (p *player) remove() {
	if p.name == "" {
		return
	}
	p.send(http.MethodDelete, "", object{"gracePeriodSeconds": 0, "propagationPolicy": "Background"})
	if p.send(http.MethodPatch, "", object{"metadata": object{"finalizers": nil}}).ok() {
		p.send(http.MethodPut, "/finalize", object{"metadata": object{"name": p.name}})
		if p.send(http.MethodGet, "", nil).ok() {
			p.t.Fatalf("%s %s cannot be removed", p.kind, p.name)
		}
	}
	p.name = ""
}

// send addresses the object. The suffix holds a subresource, a query, or both.
func (p *player) send(method, suffix string, body object) answer {
	suffix = strings.Replace(strings.TrimSuffix(suffix, "/"), "/?", "?", 1)
	return p.server.send(p.t, request{method: method, path: p.collection() + "/" + url.PathEscape(p.name) + suffix, body: body})
}

func (p *player) collection() string {
	path := "/apis/" + p.kind.APIVersion()
	if p.kind.Group == "" {
		path = "/api/v1"
	}
	if p.kind.Namespaced {
		path += "/namespaces/" + namespace
	}
	return path + "/" + p.kind.Resource
}

func (p *player) kindOf(apiVersion, name string) *catalog.Kind {
	for _, kind := range slices.Concat(catalog.Builtin().Served(), catalog.Beta()) {
		if kind.APIVersion() == apiVersion && kind.Name == name {
			return kind
		}
	}
	p.t.Fatalf("no kind %s in %s", name, apiVersion)
	return nil
}
