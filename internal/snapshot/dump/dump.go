// Package dump reads saved objects into a snapshot.
package dump

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"

	"kinship.dev/kinship/internal/snapshot"
)

// Options says how to take a dump.
type Options struct {
	// Complete says that the dump omits no owner.
	Complete bool
	// Namespace is given to manifests that name none.
	Namespace string
	// Stdin is what the path "-" reads.
	Stdin io.Reader
}

// Read reads files as one dump.
func Read(paths []string, opts Options) (*snapshot.Snapshot, error) {
	in := snapshot.Input{Complete: opts.Complete, Namespace: opts.Namespace}
	for _, path := range paths {
		source := opts.Stdin
		if path != "-" {
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			source = strings.NewReader(string(content))
		}
		for documents := yaml.NewYAMLOrJSONDecoder(source, 4096); ; {
			var raw json.RawMessage
			err := documents.Decode(&raw)
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil {
				err = add(&in, raw)
			}
			if err != nil {
				return nil, fmt.Errorf("read %s: %w", path, err)
			}
		}
	}
	return snapshot.New(in), nil
}

func add(in *snapshot.Input, raw json.RawMessage) error {
	if len(raw) == 0 || string(raw) == "null" {
		return nil
	}
	var list struct{ Items []json.RawMessage }
	if err := json.Unmarshal(raw, &list); err != nil {
		return err
	}
	if list.Items == nil {
		list.Items = []json.RawMessage{raw}
	}
	for _, item := range list.Items {
		obj, err := snapshot.NewDecoder(snapshot.Keep{}).Decode(item)
		if err != nil {
			return err
		}
		in.Objects = append(in.Objects, obj)
	}
	return nil
}
