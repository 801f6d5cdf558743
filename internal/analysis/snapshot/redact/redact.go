// Package redact leaves out of a snapshot's objects every value that neither analysis nor a rehearsal needs.
//
// It works by allow-lists, so a field that nobody thought of is left out: builtin.go has the list for Kubernetes' own
// kinds, custom.go for all others, messages.go for free text, and snapshot.IsSafeAnnotation for annotations.
// Redacting twice gives the same result as once.
package redact

import (
	"encoding/json"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// placeholder replaces a string that validation may require. It is a valid DNS label.
const placeholder = "redacted"

// IsPlaceholder reports whether a string of a redacted object may stand for a value that was left out.
func IsPlaceholder(value string) bool {
	return value == "" || strings.TrimRight(value, "-0123456789") == placeholder
}

// Redactor redacts the objects of one snapshot. It is not safe for concurrent use.
type Redactor struct {
	snap      *snapshot.Snapshot
	admission admission
	// managers are the field managers that wrote finalizers.
	managers map[string]bool
	// referenced are the names that messages keep.
	referenced map[string]bool
	// numbers has, for each place, the number of each value that was left out there.
	numbers map[string]map[string]int
	// These are caches.
	messages map[string]string
	structs  map[reflect.Type]map[string]field
	paths    map[*snapshot.Kind][]string

	// obj is being redacted, and isParam says whether an admission policy takes it as its parameters.
	obj     *snapshot.Object
	isParam bool
}

// New returns a Redactor for the snapshot's objects.
func New(snap *snapshot.Snapshot) *Redactor {
	r := &Redactor{
		snap: snap, admission: readAdmission(snap), managers: map[string]bool{}, referenced: referencedNames(snap),
		numbers: map[string]map[string]int{}, messages: map[string]string{},
		structs: map[reflect.Type]map[string]field{}, paths: map[*snapshot.Kind][]string{},
	}
	for _, obj := range snap.Objects() {
		for _, manager := range obj.FinalizerManagers {
			r.managers[manager] = true
		}
	}
	return r
}

// Object returns a redacted copy of an object.
func (r *Redactor) Object(obj *snapshot.Object) (*snapshot.Object, error) {
	r.obj, r.isParam = obj, r.admission.isParam(obj)
	labels, annotations := r.labels(obj.Labels), make(map[string]string, len(obj.Annotations))
	for key, value := range obj.Annotations {
		if !isKey(key) {
			continue
		}
		// An empty value, unlike a placeholder, does not trip a reader that expects JSON, such as kubectl apply.
		annotations[key] = ""
		if snapshot.IsSafeAnnotation(key) || r.isReadByAdmission(key, value) {
			annotations[key] = value
		}
	}
	if !obj.HasBody() {
		return obj.WithRedacted(labels, annotations, nil), nil
	}
	body := obj.Unstructured().Object
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		delete(body, key)
	}
	if typ := builtinType(obj); typ != nil {
		body = r.builtinStruct(body, typ, false)
	} else {
		body = r.customBody(body)
	}
	text, err := json.Marshal(body)
	return obj.WithRedacted(labels, annotations, text), err
}

// Record returns the snapshot's record, without what the servers' error messages may quote.
func (r *Redactor) Record() snapshot.Record {
	record := r.snap.Record()
	record.Gaps = slices.Clone(record.Gaps)
	for i, gap := range record.Gaps {
		if gap.Cause != snapshot.Unreadable { // That detail is the dump reader's own, and quotes no value.
			record.Gaps[i].Detail = r.message(gap.Detail)
		}
	}
	return record
}

// numbered returns a placeholder that is the same for equal values in one place, and differs for others. It counts
// rather than hashes, since a hash would let a short password be guessed.
func (r *Redactor) numbered(place, value string) string {
	seen := r.numbers[place]
	if seen == nil {
		seen = map[string]int{}
		r.numbers[place] = seen
	}
	if seen[value] == 0 {
		seen[value] = len(seen) + 1
	}
	return placeholder + "-" + strconv.Itoa(seen[value])
}

// serverURL keeps a URL's scheme, host and port. The user, path and query may each hold a credential.
func (r *Redactor) serverURL(text string) string {
	parsed, err := url.Parse(text)
	// After an unescaped "/" in a password, its start is taken for the host.
	if err != nil || parsed.Host == "" || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return r.numbered("url", text)
	}
	server := url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}
	if len(server.Path) > len("/") {
		server.Path = "/" + r.numbered("url path", server.Path)
	}
	return server.String()
}
