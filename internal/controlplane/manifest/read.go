// Package manifest reads Kubernetes manifests as kubectl does: files as "kubectl apply -f" reads them, and kustomizations
// as "kubectl kustomize" builds them. It tracks where each object came from, so that an error can name a file and line.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Read returns the objects in a file or folder, and fails if there are none. A folder with a kustomization is built
// with kustomize. Any other folder gives its YAML and JSON files, but not its subfolders.
func Read(path string, kustomize Kustomizer) ([]*Object, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(path) {
		workDir, _ := os.Getwd() // Only for the message.
		return nil, fmt.Errorf("%s does not exist in the working directory %s", path, workDir)
	}
	if err != nil {
		return nil, err
	}

	var objects []*Object
	switch {
	case !info.IsDir():
		objects, err = readFile(path)
	case findKustomization(path) != "":
		objects, err = readKustomization(path, kustomize)
	default:
		objects, err = readFolder(path)
	}
	if err == nil && len(objects) == 0 {
		return nil, fmt.Errorf("%s contains no manifests%s", path, subfolderHint(path))
	}
	return objects, err
}

// readStreamText is like readText, for text that is not in a file.
func readStreamText(name string, stream io.Reader) ([]byte, error) {
	content, err := io.ReadAll(stream)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return toUTF8(name, content)
}

// ReadStream is like Read, for YAML or JSON that is not in a file. Errors call it by the name.
func ReadStream(name string, stream io.Reader) ([]*Object, error) {
	text, err := readStreamText(name, stream)
	if err != nil {
		return nil, err
	}
	objects, err := readObjects(name, text)
	if err == nil && len(objects) == 0 {
		return nil, fmt.Errorf("%s contains no manifests", name)
	}
	return objects, err
}

func readFolder(dir string) ([]*Object, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var objects []*Object
	for _, entry := range entries {
		if !isManifestFile(entry) {
			continue
		}
		found, err := readFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func isManifestFile(entry fs.DirEntry) bool {
	if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
		return false
	}
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name())))
}

func subfolderHint(path string) string {
	entries, _ := os.ReadDir(path) // A file has no entries.
	if i := slices.IndexFunc(entries, fs.DirEntry.IsDir); i >= 0 {
		return fmt.Sprintf(": subfolders, such as %s, are not read unless you list them", entries[i].Name())
	}
	return ""
}
