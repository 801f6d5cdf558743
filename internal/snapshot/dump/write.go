package dump

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kinship.dev/kinship/internal/snapshot"
	"kinship.dev/kinship/internal/term"
)

func recordOf(snap *snapshot.Snapshot) record {
	return record{Version: formatVersion, Complete: !snap.Partial() && !snap.Discovered(), Record: snap.Record()}
}

// WriteJSON writes a snapshot file as a List in JSON, with one object a line.
func WriteJSON(w io.Writer, snap *snapshot.Snapshot) error {
	about, err := json.Marshal(recordOf(snap))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprint(out, `{"apiVersion":"v1","kind":"List","items":[`)
	separator := ""
	err = eachJSON(snap, func(text []byte) error {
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
func WriteYAML(w io.Writer, snap *snapshot.Snapshot) error {
	about, err := json.Marshal(recordOf(snap))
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
	err = eachJSON(snap, func(text []byte) error {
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

// toYAML does not take JSON for YAML, whose parser refuses some strings that JSON allows.
func toYAML(text []byte) ([]byte, error) {
	var tree any
	if err := utiljson.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	return yaml.Marshal(tree)
}

func eachJSON(snap *snapshot.Snapshot, write func([]byte) error) error {
	for _, obj := range snap.Objects() {
		text, err := obj.JSON()
		if err == nil {
			err = write(term.SafeJSON(text))
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", obj, err)
		}
	}
	return nil
}
