package manifest

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// reference is an entry that makes kustomize load something: a path, a URL or inline YAML.
type reference struct {
	role  role
	value string
}

// role is what kustomize does with a reference.
type role int

const (
	manifestOrBase role = iota // a manifest file, or the folder of a base or component
	pluginConfig               // a generator, transformer or validator: a file, a folder or inline YAML
	otherYAML                  // a patch, replacement, schema or field configuration: a file or inline YAML
	inlinePatch                // always inline YAML or JSON
	generatorData              // a file whose bytes go into a ConfigMap or Secret
)

type references []reference

func (r *references) add(role role, values ...string) {
	for _, value := range values {
		if value != "" {
			*r = append(*r, reference{role, value})
		}
	}
}

func (r *references) addGenerator(sources types.KvPairSources) {
	r.add(generatorData, sources.EnvSources...)
	for _, source := range sources.FileSources {
		// A source is either PATH or KEY=PATH.
		r.add(generatorData, strings.SplitN(source, "=", 2)...)
	}
}

// kustomizationReferences lists all references of a kustomization, on which FixKustomization has been called.
func kustomizationReferences(k *types.Kustomization) references {
	var refs references
	refs.add(manifestOrBase, k.Resources...)
	refs.add(manifestOrBase, k.Components...)
	refs.add(pluginConfig, k.Generators...)
	refs.add(pluginConfig, k.Transformers...)
	refs.add(pluginConfig, k.Validators...)
	refs.add(otherYAML, k.Crds...)
	refs.add(otherYAML, k.Configurations...)
	refs.add(otherYAML, k.OpenAPI["path"])
	//nolint:staticcheck // Deprecated, but kustomize still loads it.
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		refs.add(otherYAML, patch.Path)
		refs.add(inlinePatch, patch.Patch)
	}
	//nolint:staticcheck // Deprecated, but kustomize still loads it.
	for _, patch := range k.PatchesStrategicMerge {
		refs.add(otherYAML, string(patch))
	}
	for _, replacement := range k.Replacements {
		refs.add(otherYAML, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		refs.addGenerator(generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		refs.addGenerator(generator.KvPairSources)
	}
	return refs
}

// pluginReferences lists the references in the configuration of any of kustomize's built-in plugins.
func pluginReferences(config *resource.Resource) (references, error) {
	var fields struct {
		types.KvPairSources
		Path, TargetFilePath   string
		Paths                  []string
		Patch, Patches, JSONOp string
		Replacements           []struct{ Path string }
	}
	text, err := config.AsYAML()
	if err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal(text, &fields); err != nil {
		return nil, err
	}
	var refs references
	refs.addGenerator(fields.KvPairSources)
	refs.add(otherYAML, fields.Path, fields.TargetFilePath)
	refs.add(otherYAML, fields.Paths...)
	refs.add(inlinePatch, fields.Patch, fields.Patches, fields.JSONOp)
	for _, replacement := range fields.Replacements {
		refs.add(otherYAML, replacement.Path)
	}
	return refs, nil
}
