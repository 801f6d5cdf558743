// Package yamlsize measures what YAML aliases expand to. The YAML libraries limit how many nodes come
// from aliases, but not their size, so a small document can decode to gigabytes.
package yamlsize

import (
	"math"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// In UTF-16, which the YAML libraries also read, the & or * is followed by a zero byte.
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
	meter := Meter{NodeBytes: 1}
	meter.Add(&root)
	return meter.Aliased(), nil
}

// ceiling keeps sums from overflowing, since nested aliases grow exponentially.
const ceiling = math.MaxInt64 / 4

// Meter adds up the bytes that aliases add to the documents of one YAML stream, without expanding them.
type Meter struct {
	// NodeBytes is what each node counts for, on top of the length of its value.
	NodeBytes int64
	// Limit, if it is not zero, is the total beyond which OverLimit is set.
	Limit int64

	// OverLimit is the alias that took the total past Limit, or nil.
	OverLimit *yaml.Node
	// Recursive is the first alias that lies inside its own anchor, or nil. Such an alias counts for nothing.
	Recursive *yaml.Node

	// anchored is the expanded size of each anchored node that has been measured.
	anchored map[*yaml.Node]int64
	aliased  int64
}

// Aliased returns how many bytes the aliases have added so far.
func (m *Meter) Aliased() int64 { return m.aliased }

// Add measures a document. Documents must be added in order, since an alias may refer to an earlier one.
func (m *Meter) Add(document *yaml.Node) {
	if m.anchored == nil {
		m.anchored = map[*yaml.Node]int64{}
	}
	m.size(document)
}

// size returns the expanded size of a node. It visits each node once.
func (m *Meter) size(node *yaml.Node) int64 {
	if node.Kind == yaml.AliasNode {
		return m.aliasSize(node)
	}
	size := m.NodeBytes + int64(len(node.Value))
	for _, child := range node.Content {
		size = min(size+m.size(child), ceiling)
	}
	if node.Anchor != "" {
		m.anchored[node] = size
	}
	return size
}

func (m *Meter) aliasSize(node *yaml.Node) int64 {
	// An anchor comes before its aliases, so its size is known unless the alias is inside it.
	size, known := m.anchored[node.Alias]
	if !known && m.Recursive == nil {
		m.Recursive = node
	}
	m.aliased = min(m.aliased+size, ceiling)
	if m.Limit > 0 && m.aliased > m.Limit && m.OverLimit == nil {
		m.OverLimit = node
	}
	return size
}
