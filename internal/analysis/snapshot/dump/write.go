package dump

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/redact"
	"kinship.dev/kinship/internal/base/term"
)

// Values says which of its objects' values a snapshot file gets.
type Values int

const (
	// Redacted keeps only what analysis and a rehearsal need.
	Redacted Values = iota
	// AllValues keeps all that the snapshot holds.
	AllValues
)

// contents is what a snapshot file gets of a snapshot.
type contents struct {
	snap *snapshot.Snapshot
	// redactor is nil for AllValues.
	redactor *redact.Redactor
}

func contentsOf(snap *snapshot.Snapshot, values Values) contents {
	if values == AllValues {
		return contents{snap: snap}
	}
	return contents{snap, redact.New(snap)}
}

func (c contents) record() record {
	r := record{Version: formatVersion, Complete: !c.snap.Partial() && !c.snap.Discovered(), Record: c.snap.Record()}
	r.Objects = len(c.snap.Objects())
	if c.redactor != nil {
		r.Record = c.redactor.Record()
	}
	return r
}

// WriteJSON writes a snapshot file as a List in JSON, with one object a line.
func WriteJSON(w io.Writer, snap *snapshot.Snapshot, values Values) error {
	file := contentsOf(snap, values)
	about, err := json.Marshal(file.record())
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprint(out, `{"apiVersion":"v1","kind":"List","items":[`)
	separator := ""
	err = file.eachJSON(func(text []byte) error {
		_, err := fmt.Fprintf(out, "%s\n%s", separator, text)
		separator = ","
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\n],\n\"kinship\":%s}\n", term.SafeJSON(about))
	return out.Flush()
}

// WriteYAML writes a snapshot file as a List in YAML. Its kind comes last, as kubectl has it, so
// that a file which has lost its end is refused.
func WriteYAML(w io.Writer, snap *snapshot.Snapshot, values Values) error {
	file := contentsOf(snap, values)
	about, err := json.Marshal(file.record())
	if err == nil {
		about, err = toYAML(fmt.Appendf(nil, `{"kinship":%s}`, about))
	}
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if len(snap.Objects()) == 0 {
		fmt.Fprint(out, "apiVersion: v1\nitems: []\n")
	} else {
		fmt.Fprint(out, "apiVersion: v1\nitems:\n")
	}
	err = file.eachJSON(func(text []byte) error {
		item, err := toYAML(fmt.Appendf(nil, "[%s]", text))
		if err == nil {
			_, err = out.Write(item)
		}
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%skind: List\n", about)
	return out.Flush()
}

// toYAML converts JSON to YAML. It does not pass the JSON to the YAML parser, which rejects some strings that JSON allows.
func toYAML(text []byte) ([]byte, error) {
	var tree any
	if err := utiljson.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	return yaml.Marshal(tree)
}

func (c contents) encode(obj *snapshot.Object) (_ []byte, err error) {
	if c.redactor != nil {
		if obj, err = c.redactor.Object(obj); err != nil {
			return nil, err
		}
	}
	return obj.ForExport().JSON()
}

func (c contents) eachJSON(write func([]byte) error) error {
	for _, obj := range c.snap.Objects() {
		text, err := c.encode(obj)
		if err == nil {
			err = write(term.SafeJSON(text))
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", obj, err)
		}
	}
	return nil
}
