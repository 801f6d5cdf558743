package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
)

// inputs is the result of checking all that a kustomization refers to, before kustomize runs. The check is needed because
// kustomize has no option to stay offline: it downloads any URL, and runs git for a remote base.
type inputs struct {
	kustomize Kustomizer

	// texts has the UTF-8 content of each YAML or JSON file, by its real path.
	texts map[string][]byte
	// customSchema is set if a kustomization has the field openapi.
	customSchema bool
	visited      map[visit]bool
}

type visit struct {
	dir, pluginRoot string
}

// remote matches what kustomize takes for an HTTP or Git URL.
var remote = regexp.MustCompile(`(?i)^(https?:|ssh://|file://|git::|github\.com[/:]|[a-z][a-z0-9-]*@[^/:]*[/:])`)

// checkInputs refuses remote references, external plugins, Helm charts, and YAML that fails checkYAML.
func checkInputs(dir string) (*inputs, error) {
	in := &inputs{texts: map[string][]byte{}, visited: map[visit]bool{}}
	return in, in.checkKustomization(dir, "")
}

// checkKustomization checks a folder. If its resources are the plugin configurations of another kustomization, pluginRoot
// is the folder of that one, to which their paths are relative.
func (in *inputs) checkKustomization(dir, pluginRoot string) error {
	file := findKustomization(dir)
	if file == "" || in.visited[visit{dir, pluginRoot}] {
		return nil // kustomize reports a missing kustomization, and a cycle.
	}
	in.visited[visit{dir, pluginRoot}] = true
	text, at, err := in.load(file)
	if err != nil {
		return err
	}
	var k types.Kustomization
	if err := k.Unmarshal(text); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	k.FixKustomization()
	if len(k.HelmCharts) > 0 {
		return fmt.Errorf("%s: helmCharts is not supported, because it runs helm: %s", at.field("helmCharts"), renderHint)
	}
	// A patch to a plugin's configuration could insert a URL that this check never sees.
	onlyResources := types.Kustomization{TypeMeta: k.TypeMeta, MetaData: k.MetaData, Resources: k.Resources}
	if pluginRoot != "" && !reflect.DeepEqual(k, onlyResources) {
		return fmt.Errorf("%s: a kustomization of generators, transformers or validators may only list resources: %s", file, renderHint)
	}
	in.customSchema = in.customSchema || len(k.OpenAPI) > 0
	return in.checkReferences(kustomizationReferences(&k), at, dir, pluginRoot)
}

const renderHint = `load the output of "kustomize build" instead`

// checkReferences checks references that are written at a position, and are relative to dir.
func (in *inputs) checkReferences(refs references, at position, dir, pluginRoot string) error {
	for _, ref := range refs {
		if err := in.checkReference(ref, at, dir, pluginRoot); err != nil {
			listedAt, _ := at.scalar(ref.value)
			return fmt.Errorf("%w\n\tlisted at %s", err, listedAt)
		}
	}
	return nil
}

func (in *inputs) checkReference(ref reference, at position, dir, pluginRoot string) error {
	if remote.MatchString(ref.value) {
		return fmt.Errorf("%s is remote, and tests do not download manifests: use a local copy", ref.value)
	}
	switch ref.role {
	case generatorData:
		return nil
	case inlinePatch:
		return in.checkInline(ref.value, at, "")
	case otherYAML:
		pluginRoot = ""
	case pluginConfig:
		pluginRoot = dir
	}
	if ref.role != manifestOrBase && isInline(ref.value) {
		return in.checkInline(ref.value, at, pluginRoot)
	}

	path := ref.value
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist", path)
	case err != nil:
		return err
	case info.IsDir():
		if path, err = realPath(path); err != nil {
			return err
		}
		return in.checkKustomization(path, pluginRoot)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	}
	text, at, err := in.load(path)
	if err != nil || pluginRoot == "" {
		return err
	}
	return in.checkPlugins(text, at, pluginRoot)
}

// isInline reports whether an entry that may be either a path or YAML is YAML.
func isInline(value string) bool {
	documents, err := parseYAML("", []byte(value))
	if err != nil || len(documents) == 0 {
		return strings.Contains(value, "\n")
	}
	return documents[0].node.Kind != yaml.ScalarNode
}

func (in *inputs) checkInline(text string, at position, pluginRoot string) error {
	if _, err := parseAndCheck("inline YAML", []byte(text)); err != nil || pluginRoot == "" {
		return err
	}
	return in.checkPlugins([]byte(text), at, pluginRoot)
}

// checkPlugins checks the configurations of generators, transformers or validators. Their paths are relative to dir.
func (in *inputs) checkPlugins(text []byte, at position, dir string) error {
	configs, err := provider.NewDepProvider().GetResourceFactory().SliceFromBytes(text)
	if err != nil {
		return fmt.Errorf("%s: %w", at.file, err)
	}
	for _, config := range configs {
		if config.GetApiVersion() != konfig.BuiltinPluginApiVersion {
			return fmt.Errorf("%s: %s %s is an external plugin, and tests do not run those: %s",
				at.file, config.GetKind(), config.GetName(), renderHint)
		}
		refs, err := pluginReferences(config)
		if err != nil {
			return fmt.Errorf("%s: %w", at.file, err)
		}
		if err := in.checkReferences(refs, at, dir, ""); err != nil {
			return err
		}
	}
	return nil
}

// load reads and checks a YAML or JSON file, and keeps its text for kustomize.
func (in *inputs) load(file string) ([]byte, position, error) {
	path, err := realPath(file)
	if err != nil {
		return nil, position{}, err
	}
	text, err := readText(file)
	if err != nil {
		return nil, position{}, err
	}
	in.texts[path] = text
	at, err := parseAndCheck(file, text)
	return text, at, err
}

// parseAndCheck returns the position of the first document.
func parseAndCheck(file string, text []byte) (position, error) {
	documents, err := parseYAML(file, text)
	if err != nil && !json.Valid(text) {
		return position{}, err
	}
	if len(documents) == 0 {
		return position{file: file}, nil
	}
	if err := checkYAML(documents); err != nil {
		return position{}, err
	}
	decoded, err := decode(text)
	if err != nil {
		return position{}, fmt.Errorf("%s: %w", file, err)
	}
	return documents[0], checkSeparators(documents, decoded)
}
