// Package yamlsize measures what YAML aliases expand to. The YAML libraries limit how many nodes come
// from aliases, but not their size, so a small document can decode to gigabytes.
package yamlsize

import (
	"math"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// A zero byte follows the sign in UTF-16, which the YAML libraries also read.
var (
	anchor = regexp.MustCompile(`&[\w\x00-]`)
	alias  = regexp.MustCompile(`\*[\w\x00-]`)
)

// Aliased returns about how many bytes the aliases of a YAML document add to it, without expanding
// them. The error is the YAML parser's, and may quote the document.
func Aliased(document []byte) (int64, error) {
	if !anchor.Match(document) || !alias.Match(document) {
		return 0, nil
	}
	var root yaml.Node
	if err := yaml.Unmarshal(document, &root); err != nil {
		return 0, err
	}
	m := meter{anchored: map[*yaml.Node]int64{}}
	m.size(&root)
	return m.aliased, nil
}

// ceiling keeps sums from overflowing, since nested aliases grow exponentially.
const ceiling = math.MaxInt64 / 4

type meter struct {
	anchored map[*yaml.Node]int64
	aliased  int64
}

// size returns the expanded size of a node. An anchor precedes its aliases, so each node is visited once.
func (m *meter) size(node *yaml.Node) int64 {
	if node.Kind == yaml.AliasNode {
		m.aliased = min(m.aliased+m.anchored[node.Alias], ceiling)
		return m.anchored[node.Alias]
	}
	size := int64(len(node.Value)) + 1
	for _, child := range node.Content {
		size = min(size+m.size(child), ceiling)
	}
	if node.Anchor != "" {
		m.anchored[node] = size
	}
	return size
}
