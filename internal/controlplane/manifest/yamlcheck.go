package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/base/yamlsize"
)

const (
	// maxAliasBytes limits how much YAML aliases may add to one file when they are expanded.
	maxAliasBytes = 8 << 20
	// nodeBytes is what a node counts towards that limit, on top of its value.
	nodeBytes = 16
)

// parseYAML returns the position of each non-empty document, up to the first syntax error. It expands no aliases.
// The syntax tree serves only for line numbers and checkYAML: values come from kubectl's decoder or from kustomize.
func parseYAML(file string, text []byte) ([]position, error) {
	var documents []position
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return documents, syntaxError(file, text, err)
		}
		if root := document.Content[0]; root.ShortTag() != "!!null" {
			documents = append(documents, positionOf(file, root))
		}
	}
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxError words err as kubectl's parser, yaml/v2, does. That names the line of the mistake or the one before it, whereas
// yaml/v3 names the start of the enclosing block, which may be a whole CRD away.
func syntaxError(file string, text []byte, err error) error {
	decoder := yamlv2.NewDecoder(bytes.NewReader(text))
	var v2Err error
	for v2Err == nil {
		v2Err = decoder.Decode(&skipValue{})
	}
	if !errors.Is(v2Err, io.EOF) {
		err = v2Err
	}
	match := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1]) // 0 if the error has no line.
	return fmt.Errorf("%s: malformed YAML: %s", position{file: file, line: line}, match[2])
}

// skipValue lets a document be parsed without being decoded.
type skipValue struct{}

func (*skipValue) UnmarshalYAML(func(any) error) error { return nil }

// checkYAML refuses two things that the libraries accept: a duplicate key, of which they silently keep one value, and an
// alias bomb, which kustomize expands until memory runs out.
func checkYAML(documents []position) error {
	meter := yamlsize.Meter{NodeBytes: nodeBytes, Limit: maxAliasBytes}
	for _, document := range documents {
		if key := findDuplicateKey(document.node); key != nil {
			return fmt.Errorf("%s: duplicate field %q", positionOf(document.file, key), key.Value)
		}
		meter.Add(document.node)
		if alias := meter.Recursive; alias != nil {
			return fmt.Errorf("%s: the YAML anchor %q contains an alias to itself", positionOf(document.file, alias), alias.Value)
		}
		if alias := meter.OverLimit; alias != nil {
			return fmt.Errorf("%s: YAML aliases expand to more than %d MiB", positionOf(document.file, alias), maxAliasBytes>>20)
		}
	}
	return nil
}

// findDuplicateKey returns a repeated key of any mapping at or below node, or nil. It does not follow aliases.
func findDuplicateKey(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.MappingNode {
		if key := duplicateKey(node); key != nil {
			return key
		}
	}
	for _, child := range node.Content {
		if key := findDuplicateKey(child); key != nil {
			return key
		}
	}
	return nil
}

func duplicateKey(mapping *yaml.Node) *yaml.Node {
	seen := sets.New[string]()
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		if key.Kind != yaml.ScalarNode || key.Tag == "!!merge" {
			continue
		}
		if seen.Has(key.Value) {
			return key
		}
		seen.Insert(key.Value)
	}
	return nil
}
