package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// Rendered reads manifests that are taken for all of an application, so that whatever they lack is deleted. It refuses input that
// is empty or still a template. Like Helm, Argo CD and Flux, it accepts a repeated key, which many charts produce.
type Rendered struct {
	Kustomize Kustomizer
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Recursive reads a folder's subfolders too. Otherwise Skipped is called with each.
	Recursive bool
	Skipped   func(folder string)
}

const renderFirst = "render it first, as with helm template"

// Read returns the objects in a file, a folder or a kustomization.
func (r Rendered) Read(path string) (objects []*Object, err error) {
	switch path {
	case "":
		return nil, errors.New("the path is empty: name a file or folder, or - for standard input")
	case "-":
		path = "standard input"
		objects, err = readRendered(path, r.Stdin)
	default:
		objects, err = r.readPath(path)
	}
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s contains no manifests: did the command that renders them fail?", path)
	}
	for _, obj := range objects {
		if err := checkRendered(obj); err != nil {
			return nil, obj.WrapError(err)
		}
	}
	return objects, nil
}

func (r Rendered) readPath(path string) ([]*Object, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		if isChart(filepath.Dir(path)) && filepath.Base(path) == chartFile || strings.HasSuffix(path, ".tgz") {
			return nil, fmt.Errorf("%s is a Helm chart: %s", path, renderFirst)
		}
		return readRendered(path, file)
	}
	switch {
	case IsKustomization(path):
		return readKustomization(path, r.Kustomize)
	case isChart(path), filepath.Base(path) == "templates" && isChart(filepath.Join(path, "..")):
		return nil, fmt.Errorf("%s is a Helm chart: %s", path, renderFirst)
	}
	return r.readFolder(path)
}

func (r Rendered) readFolder(dir string) (objects []*Object, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path, isFolder := filepath.Join(dir, entry.Name()), entry.IsDir() && !strings.HasPrefix(entry.Name(), ".")
		switch {
		case isManifestFile(entry), isFolder && r.Recursive:
			found, err := r.readPath(path)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		case isFolder:
			r.Skipped(path)
		}
	}
	return objects, nil
}

// IsKustomization reports whether a path is a folder with a kustomization.
func IsKustomization(dir string) bool { return findKustomization(dir) != "" }

const chartFile = "Chart.yaml"

func isChart(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, chartFile))
	return err == nil
}

func readRendered(name string, stream io.Reader) ([]*Object, error) {
	text, err := readStreamText(name, stream)
	if err != nil {
		return nil, err
	}
	positions, syntaxErr := parseYAML(name, text)
	objects, err := decodeObjects(name, text, positions, syntaxErr)
	if err != nil && bytes.Contains(text, []byte("{{")) {
		return nil, fmt.Errorf("%w; if it is a template, %s", err, renderFirst)
	}
	markChartCRDs(text, objects)
	return objects, err
}

// chartCRDsPath matches a file in the crds/ folder of a chart or a subchart.
var chartCRDsPath = regexp.MustCompile(`^[^/]+(/charts/[^/]+)*/crds/`)

// markChartCRDs sets InChartCRDs from the "# Source:" comment that Helm prints before each file.
func markChartCRDs(text []byte, objects []*Object) {
	var lines []bool
	inCRDs := false
	for line := range bytes.Lines(text) {
		if path, isSource := bytes.CutPrefix(line, []byte("# Source: ")); isSource {
			inCRDs = chartCRDsPath.Match(path)
		}
		lines = append(lines, inCRDs)
	}
	for _, obj := range objects {
		line := obj.source().line
		obj.InChartCRDs = 0 < line && line <= len(lines) && lines[line-1]
	}
}

var (
	// placeholder matches what Go templates, envsubst and Flux replace. No name or label can hold it.
	placeholder = regexp.MustCompile(`\{\{|\$[{(A-Z]`)
	// chartAction matches an action that only a chart has. A rendered manifest may hold other templates, such as Prometheus'.
	chartAction = regexp.MustCompile(`^\{\{-?\s*\$?\.(Values|Release|Chart)\.`)
)

func checkRendered(obj *Object) error {
	if group, _, _ := strings.Cut(types.KustomizationVersion, "/"); obj.GroupVersionKind().Group == group {
		return errors.New("it is a kustomization: name its folder, so that it is built")
	}
	if obj.GetName() == "" && obj.GetGenerateName() == "" {
		return errors.New("it has no metadata.name")
	}
	identity := []string{obj.GetAPIVersion(), obj.GetKind(), obj.GetName(), obj.GetNamespace()}
	for _, value := range obj.GetLabels() {
		identity = append(identity, value)
	}
	// A custom resource may hold a chart's template for its controller to render.
	isBuiltin := !strings.Contains(obj.GroupVersionKind().Group, ".") || strings.HasSuffix(obj.GroupVersionKind().Group, ".k8s.io")
	if slices.ContainsFunc(identity, placeholder.MatchString) || isBuiltin && holdsChartAction(obj.Object["spec"]) {
		return errors.New("it is still a template: " + renderFirst + ", flux build or envsubst")
	}
	return nil
}

func holdsChartAction(value any) bool {
	switch value := value.(type) {
	case string:
		return chartAction.MatchString(value)
	case []any:
		return slices.ContainsFunc(value, holdsChartAction)
	case map[string]any:
		for _, field := range value {
			if holdsChartAction(field) {
				return true
			}
		}
	}
	return false
}
