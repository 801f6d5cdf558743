package snapshot

import (
	"bytes"
	"maps"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// redactedMark ends the apiVersion of an exported object that lacks values. No API version may contain "+", so
// kubectl finds no resource to send the object to. A mark anywhere else would not stop `replace --force`, which
// deletes the live object before the server sees the new one.
const redactedMark = "+redacted"

// PlaceholdersAnnotation is "true" on each object of a rehearsal that holds placeholders instead of its real values. It lets a
// snapshot of the rehearsal mark the object again.
const PlaceholdersAnnotation = "kinship.dev/placeholders"

// maxTemplateDepth is how many controllers a template can pass through: from a CronJob to a Job to a Pod.
const maxTemplateDepth = 2

// holdsPlaceholders reports whether a rehearsal loaded the object with placeholders, or created it from such a template.
func (s *Snapshot) holdsPlaceholders(obj *Object) bool {
	for depth := 0; obj != nil && depth <= maxTemplateDepth; depth++ {
		if obj.Annotations[PlaceholdersAnnotation] == "true" {
			return true
		}
		ref := obj.Controller()
		if ref == nil {
			break
		}
		obj = s.byUID[ref.UID]
	}
	return false
}

// WithRedacted returns a Redacted copy of the object that has other labels and annotations, and another body, which may be nil.
func (o *Object) WithRedacted(labels, annotations map[string]string, bodyJSON []byte) *Object {
	redacted := *o
	redacted.Labels, redacted.Annotations = labels, annotations
	redacted.Redacted, redacted.body = true, body{packed: bodyJSON}
	return &redacted
}

// ForExport returns the object as it may leave the program: if it lacks values, with an apiVersion that no
// cluster accepts. A Decoder restores the apiVersion.
func (o *Object) ForExport() *Object {
	if !o.Redacted && o.HasBody() && !o.isRedactedByBundle() {
		return o
	}
	marked := *o
	marked.APIVersion += redactedMark
	return &marked
}

func (o *Object) isRedactedByBundle() bool {
	for _, value := range o.Annotations {
		if strings.Contains(value, Redacted) {
			return true
		}
	}
	return bytes.Contains(o.body.json(), []byte(Redacted))
}

// redact reads the mark of ForExport, and takes the values out of a Secret. Tools copy those into annotations.
func (d *Decoder) redact(obj *Object) error {
	if apiVersion, marked := strings.CutSuffix(obj.APIVersion, redactedMark); marked {
		obj.APIVersion, obj.Redacted = apiVersion, true
	}
	if d.keep.Secrets || obj.GroupVersionKind().GroupKind() != Secret {
		return nil
	}
	obj.Redacted, obj.Annotations = true, maps.Clone(obj.Annotations)
	for key := range obj.Annotations {
		if !IsSafeAnnotation(key) {
			obj.Annotations[key] = ""
		}
	}
	if !obj.HasBody() {
		return nil
	}
	err := d.split(obj.body.json(), func(name string, _ jsontext.Value) bool { return name == "type" || name == "immutable" })
	obj.body = body{packed: bytes.Clone(d.rest)}
	return err
}
