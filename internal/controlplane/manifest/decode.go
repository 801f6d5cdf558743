package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
)

// readText returns a file's content as UTF-8, with no byte order mark.
func readText(file string) ([]byte, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return toUTF8(file, content)
}

func toUTF8(file string, content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return text, nil
}

// readFile returns the objects in a YAML or JSON file. A List is replaced by its items.
func readFile(file string) ([]*Object, error) {
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	return readObjects(file, text)
}

func readObjects(file string, text []byte) ([]*Object, error) {
	// A syntax error counts only if kubectl's decoder fails too: some JSON is not YAML.
	positions, syntaxErr := parseYAML(file, text)
	if err := checkYAML(positions); err != nil {
		return nil, err
	}
	return decodeObjects(file, text, positions, syntaxErr)
}

// decodeObjects is the rest of readObjects, given what parseYAML returned.
func decodeObjects(file string, text []byte, positions []position, syntaxErr error) ([]*Object, error) {
	documents, err := decode(text)
	if err != nil {
		// The decoder counts lines from the start of the document, so prefer the error that counts from the start of the file.
		return nil, cmp.Or(syntaxErr, fmt.Errorf("%s: %w", file, err))
	}

	if err := checkSeparators(positions, documents); err != nil {
		return nil, err
	}

	var objects []*Object
	for i, document := range documents {
		at := position{file: file}
		if len(positions) == len(documents) {
			at = positions[i]
		}
		found, err := toObjects(document, at)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// decode converts each non-empty document to JSON, with the decoder that kubectl uses.
func decode(text []byte) ([]json.RawMessage, error) {
	var documents []json.RawMessage
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for {
		var document runtime.RawExtension
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		if len(document.Raw) > 0 {
			documents = append(documents, document.Raw)
		}
	}
}

// checkSeparators fails if the YAML parser found documents that kubectl and kustomize would silently drop, because they
// split a file only at a line feed followed by "---".
func checkSeparators(parsed []position, decoded []json.RawMessage) error {
	if len(parsed) <= len(decoded) {
		return nil
	}
	return fmt.Errorf(`%s: kubectl would read only %d of its %d documents: separate them with "---", and end lines with LF or CRLF`,
		parsed[0].file, len(decoded), len(parsed))
}

// toObjects returns the object in a document, or its items if it is a List.
func toObjects(document json.RawMessage, at position) ([]*Object, error) {
	var fields map[string]any
	duplicates, err := strictjson.UnmarshalStrict(document, &fields, strictjson.DisallowDuplicateFields)
	if err != nil {
		return nil, fmt.Errorf("%s: not a Kubernetes object", at)
	}
	if len(duplicates) > 0 {
		return nil, fmt.Errorf("%s: %w", at, errors.Join(duplicates...))
	}
	return flatten(unstructured.Unstructured{Object: fields}, at)
}

func flatten(obj unstructured.Unstructured, at position) ([]*Object, error) {
	if obj.GetAPIVersion() == "" || obj.GetKind() == "" {
		return nil, fmt.Errorf("%s: not a Kubernetes object: apiVersion and kind are required", at)
	}
	if !obj.IsList() && !isEmptyList(obj) {
		source := func() position { return at }
		return []*Object{{Unstructured: obj, DefaultNamespace: metav1.NamespaceDefault, source: source}}, nil
	}

	var objects []*Object
	items, _ := obj.Object["items"].([]any)
	for i, value := range items {
		fields, _ := value.(map[string]any)
		item := unstructured.Unstructured{Object: fields}
		// The API server omits the type from the items of a typed list, such as a ConfigMapList.
		if item.GetAPIVersion() == "" && item.GetKind() == "" {
			item.SetAPIVersion(obj.GetAPIVersion())
			item.SetKind(strings.TrimSuffix(obj.GetKind(), "List"))
		}
		found, err := flatten(item, at.field(fmt.Sprintf("items[%d]", i)))
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func isEmptyList(obj unstructured.Unstructured) bool {
	items, found := obj.Object["items"]
	return found && items == nil
}
