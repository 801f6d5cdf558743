package openapi

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/kube-openapi/pkg/validation/spec"

	"kinship.dev/kinship/internal/apiserver/openapi/definitions"
	"kinship.dev/kinship/internal/kube/release"
)

// parameterSet describes path and query parameters. Their descriptions are long, so a document holds
// each once, and operations refer to it.
type parameterSet struct {
	shared map[string]spec.Parameter
	// byOptions holds an operation's query parameters under the name of their Go type.
	byOptions map[string][]spec.Parameter
}

var parameters = sync.OnceValue(func() parameterSet {
	set := parameterSet{
		shared: map[string]spec.Parameter{
			"name":      newParameter("path", "name", "string", "The object's name."),
			"namespace": newParameter("path", "namespace", "string", "The namespace that holds the objects."),
			"pretty":    newParameter("query", "pretty", "string", "If 'true', the reply is indented."),
		},
		byOptions: map[string][]spec.Parameter{},
	}
	for _, options := range []string{"ListOptions", "CreateOptions", "UpdateOptions", "PatchOptions", "DeleteOptions"} {
		set.addFieldsOf(options)
	}
	return set
})

func (set parameterSet) addFieldsOf(options string) {
	fields := definitions.Lookup(metaPackage + options)(newModels(release.Release{}, v2RefPrefix).ref).Schema.Properties
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field := fields[name]
		var parameter spec.Parameter
		switch name {
		case "apiVersion", "kind", "preconditions":
			continue
		case "dryRun", "fieldValidation": // kubectl looks for these, and follows no reference.
			parameter = newParameter("query", name, "string", field.Description)
		default:
			set.shared[options+"."+name] = newParameter("query", name, field.Type[0], field.Description)
			parameter = sharedParameter(options + "." + name)
		}
		set.byOptions[options] = append(set.byOptions[options], parameter)
	}
}

func newParameter(in, name, valueType, description string) spec.Parameter {
	return spec.Parameter{
		ParamProps:   spec.ParamProps{In: in, Name: name, Description: description, Required: in == "path"},
		SimpleSchema: spec.SimpleSchema{Type: valueType},
	}
}

func sharedParameter(key string) spec.Parameter {
	return spec.Parameter{Refable: spec.Refable{Ref: spec.MustCreateRef("#/parameters/" + key)}}
}
