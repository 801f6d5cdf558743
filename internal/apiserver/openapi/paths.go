package openapi

import (
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"kinship.dev/kinship/internal/kube/catalog"
)

// pathSet holds the OpenAPI v2 path items of some kinds.
type pathSet map[string]spec.PathItem

// target is a resource or one of its subresources.
type target struct {
	kind *catalog.Kind
	// sub has no name if the target is the resource itself.
	sub catalog.Subresource
}

func (p pathSet) add(kind *catalog.Kind) {
	resource := target{kind: kind, sub: catalog.Subresource{Verbs: kind.Verbs}}
	root := "/" + groupVersionPath(kind.GroupVersion())
	scope := []spec.Parameter{sharedParameter("pretty")}
	if kind.Namespaced {
		everywhere := resource.list()
		if everywhere != nil {
			everywhere.ID = "list" + groupVersionWord(kind) + kind.Name + "ForAllNamespaces"
		}
		p.put(root+"/"+kind.Resource, spec.PathItemProps{Parameters: scope, Get: everywhere})
		root += "/namespaces/{namespace}"
		scope = append(scope, sharedParameter("namespace"))
	}
	collection := root + "/" + kind.Resource
	p.put(collection, spec.PathItemProps{
		Parameters: scope, Get: resource.list(), Post: resource.create(), Delete: resource.deleteCollection(),
	})

	scope = slices.Concat(scope, []spec.Parameter{sharedParameter("name")})
	p.put(collection+"/{name}", spec.PathItemProps{
		Parameters: scope, Get: resource.read(), Put: resource.replace(), Patch: resource.patch(), Delete: resource.delete(),
	})
	for _, sub := range kind.Subresources {
		t := target{kind: kind, sub: sub}
		p.put(collection+"/{name}/"+sub.Name, spec.PathItemProps{
			Parameters: scope, Get: t.read(), Put: t.replace(), Patch: t.patch(), Post: t.create(),
		})
	}
}

// put leaves out a path that has no operation.
func (p pathSet) put(path string, item spec.PathItemProps) {
	if item.Get != nil || item.Put != nil || item.Post != nil || item.Patch != nil || item.Delete != nil {
		p[path] = spec.PathItem{PathItemProps: item}
	}
}

func (t target) list() *spec.Operation {
	op := t.operation(verb{name: "list", action: "list", word: "list", options: "ListOptions"},
		listModelName(t.kind), http.StatusOK)
	if op != nil && t.kind.Allows("watch") {
		op.Produces = append(op.Produces, runtime.ContentTypeJSON+";stream=watch")
	}
	return op
}

func (t target) read() *spec.Operation {
	return t.operation(verb{name: "get", action: "get", word: "read"}, t.model(), http.StatusOK)
}

func (t target) create() *spec.Operation {
	return t.operation(verb{name: "create", action: "post", word: "create", options: "CreateOptions", body: t.model()},
		t.model(), http.StatusOK, http.StatusCreated, http.StatusAccepted)
}

func (t target) replace() *spec.Operation {
	return t.operation(verb{name: "update", action: "put", word: "replace", options: "UpdateOptions", body: t.model()},
		t.model(), http.StatusOK, http.StatusCreated)
}

// patch is the operation from which kubectl learns whether a kind supports field validation and strategic merge patches.
func (t target) patch() *spec.Operation {
	op := t.operation(verb{name: "patch", action: "patch", word: "patch", options: "PatchOptions", body: patchModel},
		t.model(), http.StatusOK, http.StatusCreated)
	if op != nil {
		op.Consumes = []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyYAMLPatchType)}
		if !t.kind.Custom {
			op.Consumes = append(op.Consumes, string(types.StrategicMergePatchType))
		}
	}
	return op
}

func (t target) delete() *spec.Operation {
	return t.operation(verb{name: "delete", action: "delete", word: "delete", options: "DeleteOptions", body: deleteOptionsModel},
		statusModel, http.StatusOK, http.StatusAccepted)
}

func (t target) deleteCollection() *spec.Operation {
	v := verb{name: "deletecollection", action: "deletecollection", word: "delete", options: "DeleteOptions", body: deleteOptionsModel}
	op := t.operation(v, statusModel, http.StatusOK)
	if op != nil {
		op.ID = "delete" + groupVersionWord(t.kind) + "Collection" + t.word()
		op.Parameters = append(op.Parameters, sharedParameter("ListOptions.fieldSelector"), sharedParameter("ListOptions.labelSelector"))
	}
	return op
}

type verb struct {
	// name is the verb in discovery, action in x-kubernetes-action, and word in operation IDs.
	name, action, word string
	// options is the type whose fields are the query parameters, and body the request's model.
	options, body string
}

// operation returns nil if t does not support the verb.
func (t target) operation(v verb, response string, codes ...int) *spec.Operation {
	if !slices.Contains(t.sub.Verbs, v.name) {
		return nil
	}
	op := &spec.Operation{OperationProps: spec.OperationProps{
		ID:          v.word + groupVersionWord(t.kind) + t.word(),
		Description: strings.TrimSpace(v.name + " " + t.kind.Name + " " + t.sub.Name),
		Tags:        []string{groupWord(t.kind) + "_" + t.kind.Version},
		Schemes:     []string{"https"},
		Consumes:    []string{"*/*"},
		Produces:    []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML},
		Parameters:  slices.Clone(parameters().byOptions[v.options]),
		Responses:   responses(response, codes),
	}}
	if !t.kind.Custom {
		op.Produces = append(op.Produces, runtime.ContentTypeProtobuf)
	}
	if v.body != "" {
		op.Parameters = append(op.Parameters, spec.Parameter{ParamProps: spec.ParamProps{
			Name: "body", In: "body", Required: v.body != deleteOptionsModel, Schema: spec.RefSchema(v2RefPrefix + v.body),
		}})
	}
	op.AddExtension("x-kubernetes-action", v.action)
	op.AddExtension(gvkExtension, gvkValue(t.kind.BodyOf(t.sub)))
	return op
}

func responses(model string, codes []int) *spec.Responses {
	body := spec.RefSchema(v2RefPrefix + model)
	byCode := map[int]spec.Response{http.StatusUnauthorized: {ResponseProps: spec.ResponseProps{Description: "Unauthorized"}}}
	for _, code := range codes {
		byCode[code] = spec.Response{ResponseProps: spec.ResponseProps{Description: http.StatusText(code), Schema: body}}
	}
	return &spec.Responses{ResponsesProps: spec.ResponsesProps{StatusCodeResponses: byCode}}
}

func (t target) model() string { return modelName(t.kind.BodyOf(t.sub)) }

// word is the target's part of an operation ID, such as "NamespacedDeploymentScale".
func (t target) word() string {
	word := t.kind.Name + capitalized(t.sub.Name)
	if t.kind.Namespaced {
		return "Namespaced" + word
	}
	return word
}

// groupVersionWord is the group's and version's part of an operation ID, such as "RbacAuthorizationV1".
func groupVersionWord(kind *catalog.Kind) string {
	return capitalized(groupWord(kind)) + capitalized(kind.Version)
}

// groupWord is the kind's group as one word, such as "rbacAuthorization".
func groupWord(kind *catalog.Kind) string {
	words := strings.FieldsFunc(strings.TrimSuffix(kind.Group, ".k8s.io"), func(r rune) bool { return r == '.' || r == '-' })
	if len(words) == 0 {
		return "core"
	}
	for i := 1; i < len(words); i++ {
		words[i] = capitalized(words[i])
	}
	return strings.Join(words, "")
}

func capitalized(word string) string {
	if word == "" {
		return ""
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

// groupVersionPath is "api/v1" or "apis/GROUP/VERSION".
func groupVersionPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "api/" + gv.Version
	}
	return "apis/" + gv.String()
}
