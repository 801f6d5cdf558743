// Package dump reads saved objects into a snapshot, and saves one.
//
// Reading has three steps. One goroutine walks folders and archives, and cuts each file into pieces of about one object
// (walk.go, text.go, json.go, yaml.go). Workers parse the pieces (parse.go). Then the results are collected in input order
// (collect.go), so that neither the objects nor the first error depend on the workers' timing.
package dump

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Options says how to read a dump.
type Options struct {
	// Complete says that the dump omits no owner.
	Complete bool
	// Namespace is given to manifests that name none.
	Namespace string
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	Keep  snapshot.Keep
	// Check, if set, can reject an object, which fails its file.
	Check func(*snapshot.Object) error
	// OnManifest, if set, is told the file and line of each object that has no UID.
	OnManifest func(obj *snapshot.Object, place string)
	// Unreadable, if set, is told of each file in a folder or archive that cannot be read, and the
	// snapshot has a gap in its place. If it is nil, such files are an error.
	Unreadable func(error)
}

// limits bound what a dump may cost. docs/dumps.md states them.
type limits struct {
	// piece is the size of an object, or of a YAML document that cannot be cut into objects.
	piece int
	// anchored is the size of a YAML List whose items may share anchors.
	anchored int
	// expanded bounds the total size of decompressed data, and heldZip a zip that must be read into memory.
	expanded, heldZip int64
	// aliased bounds the total size that YAML aliases add.
	aliased int64
	// layers counts archives and compression around a file.
	layers        int
	files, pieces int
}

func defaultLimits() limits {
	return limits{
		piece: 32 << 20, anchored: 4 << 20, expanded: 8 << 30, heldZip: 256 << 20, aliased: 256 << 20,
		layers: 4, files: 1_000_000, pieces: 2_000_000,
	}
}

// Read reads files, folders and archives as one dump. If a file that a path names is malformed, there is no snapshot.
func Read(paths []string, opts Options) (*snapshot.Snapshot, error) {
	return read(paths, opts, defaultLimits())
}

func read(paths []string, opts Options, bounds limits) (*snapshot.Snapshot, error) {
	w := &walker{limits: bounds, parser: startParser(opts.Keep)}
	var walkErr error
	for _, path := range paths {
		walkErr = w.root(path, opts.Stdin)
		if walkErr != nil {
			break
		}
	}
	w.parser.wait()
	if walkErr != nil {
		return nil, walkErr
	}
	c := newCollector(opts)
	if err := c.collect(w.files); err != nil {
		return nil, err
	}
	if err := reportUnreadable(w.files, opts.Unreadable); err != nil {
		return nil, err
	}
	if len(c.found.Objects) == 0 && !c.sawList {
		names := make([]string, len(paths))
		for i, path := range paths {
			names[i] = displayName(path)
		}
		return nil, fmt.Errorf("%s holds no Kubernetes objects", cmp.Or(strings.Join(names, " with "), "the dump"))
	}
	return snapshot.New(c.found), nil
}

func displayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// lineError is an error at a line of the file that is being read.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }
func (e *lineError) Unwrap() error { return e.err }

func tooLarge(what string, limit int64) error {
	if limit >= 1<<30 {
		return fmt.Errorf("%s is larger than the limit of %d GiB", what, limit>>30)
	}
	return fmt.Errorf("%s is larger than the limit of %d MiB", what, limit>>20)
}
