// Package examples holds the manifests that kinship's --example flag applies. Each folder that has
// YAML files is one example.
package examples

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

//go:embed */*.yaml
var files embed.FS

// Names returns the examples' names, sorted.
func Names() []string {
	names, _ := fs.Glob(files, "*") // Only a malformed pattern fails.
	return names
}

// Manifest returns an example's files, in the order of their names, as one YAML stream.
func Manifest(name string) ([]byte, error) {
	if !slices.Contains(Names(), name) {
		return nil, fmt.Errorf("unknown example %q: the examples are %s", name, strings.Join(Names(), ", "))
	}
	paths, _ := fs.Glob(files, path.Join(name, "*"))
	var stream []byte
	for _, file := range paths {
		content, err := files.ReadFile(file)
		if err != nil {
			return nil, err
		}
		stream = fmt.Appendf(stream, "---\n%s\n", content)
	}
	return stream, nil
}
