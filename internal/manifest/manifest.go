// Package manifest reads the files that people write to be applied, and remembers where each field
// stands in them, so that the server's refusal can name a line.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Object is one object of a file.
type Object struct {
	unstructured.Unstructured
	// DefaultNamespace is where the object goes if it needs a namespace and names none.
	DefaultNamespace string

	file string
	node *yaml.Node
}

// readObjects returns the objects in a file of YAML documents or JSON, with Lists opened.
func readObjects(file string) ([]*Object, error) {
	documents, err := readDocuments(file)
	if err != nil {
		return nil, err
	}
	var objects []*Object
	for _, document := range documents {
		if objects, err = appendObjects(objects, file, document); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// readDocuments returns the documents that are not empty.
func readDocuments(file string) ([]*yaml.Node, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if json.Valid(text) {
		text = jsonString.ReplaceAllFunc(text, escapeForYAML)
	}
	documents, err := parse(text)
	if err == nil {
		return documents, nil
	}
	// The parser names the line at which the enclosing block starts, which may be a whole CRD away.
	lines := slices.Collect(bytes.Lines(text))
	line := sort.Search(len(lines), func(count int) bool {
		_, early := parse(slices.Concat(lines[:count]...))
		return early != nil && early.Error() == err.Error()
	})
	return nil, fmt.Errorf("%s:%d: malformed YAML: %s, in %.60q", file, line, yamlError.FindStringSubmatch(err.Error())[2], bytes.TrimRight(lines[line-1], "\r\n"))
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// escapeForYAML rewrites a JSON string, since the YAML parser refuses surrogate pairs and \/.
func escapeForYAML(literal []byte) []byte {
	var value string
	_ = json.Unmarshal(literal, &value) // The file is valid.
	return strconv.AppendQuote(nil, value)
}

func parse(text []byte) (documents []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.ShortTag() != "!!null" {
			readAsKubectl(root)
			documents = append(documents, root)
		}
	}
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:unmarshal errors:\s*)?(?:line (\d+): )?(.*)`)

// malformed words an error in decoding a node, at its own line if it has one.
func malformed(file string, line int, err error) error {
	match := yamlError.FindStringSubmatch(err.Error())
	if own, err := strconv.Atoi(match[1]); err == nil {
		line = own
	}
	return fmt.Errorf("%s:%d: malformed YAML: %s", file, line, match[2])
}

var oldBoolean = regexp.MustCompile(`^(?:([yY]|[yY]es|YES|[oO]n|ON)|[nN]|[nN]o|NO|[oO]ff|OFF)$`)

// readAsKubectl gives scalars the types that they have in YAML 1.1 on its way to JSON.
func readAsKubectl(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		if match := oldBoolean.FindStringSubmatch(node.Value); match != nil {
			node.Tag, node.Value = "!!bool", strconv.FormatBool(match[1] != "")
		} else if node.Tag == "!!timestamp" {
			node.Tag = "!!str"
		}
	}
	for i, child := range node.Content {
		readAsKubectl(child)
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode && child.Tag != "!!merge" {
			child.Tag = "!!str"
		}
	}
}

func appendObjects(objects []*Object, file string, node *yaml.Node) (_ []*Object, err error) {
	if node.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s:%d: this is not a Kubernetes object", file, node.Line)
	}
	_, kind := child(node, "kind")
	if _, items := child(node, "items"); kind != nil && items != nil && strings.HasSuffix(kind.Value, "List") {
		for _, item := range items.Content {
			if objects, err = appendObjects(objects, file, item); err != nil {
				return nil, err
			}
		}
		return objects, nil
	}
	obj := &Object{DefaultNamespace: "default", file: file, node: node}
	var tree any
	if err := node.Decode(&tree); err != nil {
		return nil, malformed(file, node.Line, err)
	}
	text, err := json.Marshal(tree)
	if err == nil {
		err = utiljson.Unmarshal(text, &obj.Object)
	}
	switch {
	case err != nil:
		return nil, malformed(file, node.Line, err)
	case obj.GetAPIVersion() == "" || obj.GetKind() == "":
		return nil, fmt.Errorf("%s:%d: this is not a Kubernetes object: it needs apiVersion and kind", file, node.Line)
	}
	return append(objects, obj), nil
}

// child returns what a mapping has under a key, or a list at an index, and the line at which it starts.
func child(node *yaml.Node, name string) (line int, value *yaml.Node) {
	if i, err := strconv.Atoi(name); err == nil && node.Kind == yaml.SequenceNode && i >= 0 && i < len(node.Content) {
		return node.Content[i].Line, node.Content[i]
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if key := node.Content[i]; key.Value == name {
			return key.Line, node.Content[i+1]
		}
	}
	return 0, nil
}

var (
	fieldInMessage = regexp.MustCompile(`unknown field "([^"]+)"|Go struct field \w*\.(\S+)`)
	pathStep       = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`)
)

// Fault returns err with the object's file, and the line of the field that err names or else of the object.
func (o *Object) Fault(err error) error {
	var path string
	if match := fieldInMessage.FindStringSubmatch(err.Error()); match != nil {
		path = match[1] + match[2]
	}
	if status := apierrors.APIStatus(nil); errors.As(err, &status) && status.Status().Details != nil {
		for _, cause := range status.Status().Details.Causes {
			if cause.Field != "" && cause.Field != "<nil>" {
				path = cause.Field
				break
			}
		}
	}
	if o.IsDefinition() {
		// The server validates another form, in which a schema that all versions share stands apart.
		path = strings.Replace(path, "spec.validation.", "spec.versions[0].schema.", 1)
	}
	line, node := o.node.Line, o.node
	for _, step := range pathStep.FindAllStringSubmatch(path, -1) {
		at, next := child(node, step[1]+step[2])
		if next == nil {
			break
		}
		line, node = at, next
	}
	return fmt.Errorf("%s:%d: %s: %w", o.file, line, strings.TrimSpace(o.GetKind()+" "+o.GetName()), err)
}

// IsDefinition reports whether the object is a CustomResourceDefinition.
func (o *Object) IsDefinition() bool {
	return o.GroupVersionKind().GroupKind().String() == "CustomResourceDefinition.apiextensions.k8s.io"
}
