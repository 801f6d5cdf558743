package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"
)

// kustomizeMu serializes all use of kustomize, which keeps its OpenAPI schema in a global variable.
var kustomizeMu sync.Mutex

// findKustomization returns the path of a folder's kustomization file, or "" if it has none.
func findKustomization(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			return file
		}
	}
	return ""
}

// readKustomization returns the objects that "kubectl kustomize dir" prints.
func readKustomization(dir string, kustomize Kustomizer) ([]*Object, error) {
	kustomizeMu.Lock()
	defer kustomizeMu.Unlock()
	// An absolute path also keeps kustomize from taking a folder such as github.com/a/b for a Git URL.
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	in, err := checkInputs(dir)
	if err != nil {
		return nil, err
	}
	in.kustomize = kustomize
	file := findKustomization(dir)
	resources, err := in.build(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}

	var objects []*Object
	for i, resource := range resources.Resources() {
		document, err := resource.MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", file, resource.CurId(), err)
		}
		found, err := toObjects(document, position{file: file})
		if err != nil {
			return nil, err
		}
		for _, obj := range found {
			obj.source = func() position { return in.sourceOf(dir, i) }
		}
		objects = append(objects, found...)
	}
	setDefaultNamespace(objects)
	return objects, nil
}

func (in *inputs) build(dir string) (resmap.ResMap, error) {
	if in.customSchema {
		// Keep this kustomization's schema apart from those of earlier and later builds.
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	return in.kustomize(overlayFS{filesys.MakeFsOnDisk(), in.texts}, dir)
}

// overlayFS is the disk, with some files' content replaced.
type overlayFS struct {
	filesys.FileSystem
	files map[string][]byte
}

func (fs overlayFS) ReadFile(path string) ([]byte, error) {
	if content, found := fs.files[path]; found {
		return content, nil
	}
	return fs.FileSystem.ReadFile(path)
}

// sourceOf returns where the object at an index of kustomize's output was defined, or else the kustomization file.
// It builds again with origin annotations. The first build has none, because a replacement could copy them into the output.
func (in *inputs) sourceOf(dir string, index int) position {
	kustomizeMu.Lock()
	defer kustomizeMu.Unlock()
	unknown := position{file: findKustomization(dir)}
	file, err := realPath(unknown.file)
	var kustomization types.Kustomization
	if err != nil || kustomization.Unmarshal(in.texts[file]) != nil {
		return unknown
	}
	kustomization.BuildMetadata = append(kustomization.BuildMetadata, types.OriginAnnotations)
	if in.texts[file], err = yaml.Marshal(kustomization); err != nil {
		return unknown
	}
	resources, err := in.build(dir)
	if err != nil || index >= resources.Size() {
		return unknown
	}
	resource := resources.GetByIndex(index)
	origin, err := resource.GetOrigin()
	if err != nil || origin == nil {
		return unknown
	}
	if origin.Path == "" {
		return position{file: filepath.Join(dir, origin.ConfiguredIn)} // A generator made it.
	}
	return findInFile(filepath.Join(dir, origin.Path), resource.GetKind(), resource.GetName())
}

// findInFile returns the position of an object to whose name kustomize may have added a prefix and a suffix.
// It gives no line unless there is exactly one candidate.
func findInFile(file, kind, name string) position {
	objects, _ := readFile(file) // On an error there are no candidates.
	var candidates []position
	for _, obj := range objects {
		if obj.GetKind() == kind && strings.Contains(name, obj.GetName()) {
			candidates = append(candidates, obj.source())
		}
	}
	if len(candidates) != 1 {
		return position{file: file}
	}
	return candidates[0]
}

// setDefaultNamespace makes a kustomization's namespace the default for its objects, if they use exactly one.
// kubebuilder's config/rbac needs this when it is loaded without the overlay that sets the namespace: its ServiceAccount
// is in "system", and its leader election Role and RoleBinding have no namespace.
func setDefaultNamespace(objects []*Object) {
	namespaces := sets.New[string]()
	for _, obj := range objects {
		namespaces.Insert(obj.GetNamespace())
	}
	namespaces.Delete("")
	if namespaces.Len() != 1 {
		return
	}
	namespace, _ := namespaces.PopAny()
	for _, obj := range objects {
		obj.DefaultNamespace = namespace
	}
}

// realPath resolves a path as kustomize does before it reads it.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
