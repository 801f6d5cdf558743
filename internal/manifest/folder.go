package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Read returns the objects in a file or folder, of which there must be some. A folder gives what its
// kustomization lists, or else its YAML and JSON files. warn hears what a kustomization asks for in vain.
func Read(path string, warn func(string)) ([]*Object, error) {
	objects, err := (&reader{warn: warn}).path(path)
	if err == nil && len(objects) == 0 {
		err = fmt.Errorf("%s holds no manifests%s", path, hintAtSubfolders(path))
	}
	return objects, err
}

func hintAtSubfolders(path string) string {
	entries, _ := os.ReadDir(path) // A file has none.
	if i := slices.IndexFunc(entries, fs.DirEntry.IsDir); i >= 0 {
		return fmt.Sprintf(": folders in it, such as %s, are not read unless they are named", entries[i].Name())
	}
	return ""
}

type reader struct {
	warn func(string)
	// open has the kustomizations that are being read.
	open []fs.FileInfo
}

func (r *reader) path(path string) ([]*Object, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(path) {
		here, _ := os.Getwd() // It only adds to the message.
		return nil, fmt.Errorf("%s does not exist, seen from %s", path, here)
	} else if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return readObjects(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == "kustomization.yaml", name == "kustomization.yml", name == "Kustomization":
			return r.kustomization(info, filepath.Join(path, name))
		case !entry.IsDir() && name[0] != '.' && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			files = append(files, filepath.Join(path, name))
		}
	}
	var objects []*Object
	for _, file := range files {
		found, err := readObjects(file)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// kustomization does what kubebuilder's folders for CRDs, webhooks and RBAC ask of kustomize.
func (r *reader) kustomization(folder fs.FileInfo, file string) ([]*Object, error) {
	if slices.ContainsFunc(r.open, func(open fs.FileInfo) bool { return os.SameFile(open, folder) }) {
		return nil, fmt.Errorf("%s includes itself", file)
	}
	r.open = append(r.open, folder)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	documents, err := readDocuments(file)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	root := documents[0]
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s:%d: this is not a kustomization", file, root.Line)
	}
	var resources, patches []*yaml.Node
	for pair := range slices.Chunk(root.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case value.ShortTag() == "!!null", slices.Contains([]string{"apiVersion", "kind", "configurations"}, key.Value):
		case value.Kind == yaml.SequenceNode && (key.Value == "resources" || key.Value == "bases"):
			resources = append(resources, value.Content...)
		case value.Kind == yaml.SequenceNode && (key.Value == "patches" || key.Value == "patchesStrategicMerge"):
			patches = append(patches, value.Content...)
		default:
			r.warn(fmt.Sprintf("%s:%d: %s is ignored, since kustomize is not run", file, key.Line, key.Value))
		}
	}
	var objects []*Object
	for _, resource := range resources {
		found, err := r.path(filepath.Join(filepath.Dir(file), resource.Value))
		if err != nil {
			return nil, fmt.Errorf("%w\n\tlisted at %s:%d", err, file, resource.Line)
		}
		objects = append(objects, found...)
	}
	for _, patch := range patches {
		if applied, err := patchDefinition(objects, filepath.Dir(file), patch); err != nil {
			return nil, fmt.Errorf("%w\n\tlisted at %s:%d", err, file, patch.Line)
		} else if !applied {
			r.warn(fmt.Sprintf("%s:%d: this patch is ignored, since kustomize is not run", file, patch.Line))
		}
	}
	shareNamespace(objects)
	return objects, nil
}

// patchDefinition applies a patch file that names a CRD, which is how a conversion webhook is turned on.
// A CRD has no lists that merge, so a JSON merge patch does what kustomize would.
func patchDefinition(objects []*Object, folder string, entry *yaml.Node) (applied bool, _ error) {
	if entry.Kind == yaml.MappingNode && len(entry.Content) == 2 {
		_, entry = child(entry, "path")
	}
	if entry == nil || entry.Kind != yaml.ScalarNode || strings.Contains(entry.Value, "\n") {
		return false, nil
	}
	patches, err := readObjects(filepath.Join(folder, entry.Value))
	if err != nil || len(patches) != 1 || !patches[0].IsDefinition() {
		return false, err
	}
	patch := patches[0]
	i := slices.IndexFunc(objects, func(obj *Object) bool { return obj.IsDefinition() && obj.GetName() == patch.GetName() })
	if i < 0 {
		return false, patch.Fault(errors.New("the kustomization lists no such CRD to patch"))
	}
	original, originalErr := objects[i].MarshalJSON()
	changes, changesErr := patch.MarshalJSON()
	merged, err := jsonpatch.MergePatch(original, changes)
	if err = errors.Join(originalErr, changesErr, err); err != nil {
		return false, patch.Fault(err)
	}
	return true, objects[i].UnmarshalJSON(merged)
}

// shareNamespace keeps a kustomization's objects together, as an overlay's namespace would: kubebuilder
// puts the ServiceAccount in "system", and gives the Role for its leader election no namespace.
func shareNamespace(objects []*Object) {
	named := sets.New[string]()
	for _, obj := range objects {
		named.Insert(obj.GetNamespace())
	}
	if named.Delete("").Len() == 1 {
		for _, obj := range objects {
			obj.DefaultNamespace = named.UnsortedList()[0]
		}
	}
}
