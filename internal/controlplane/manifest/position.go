package manifest

import (
	"fmt"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// position is a place in a file, for error messages.
type position struct {
	file string
	// line is 0 and node is nil if only the file is known.
	line int
	node *yaml.Node
}

func positionOf(file string, node *yaml.Node) position {
	return position{file: file, line: node.Line, node: node}
}

func (p position) String() string {
	if p.line == 0 {
		return p.file
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

// child returns the position of a mapping's key or a sequence's index. If there is none, it returns p and false.
func (p position) child(name string) (position, bool) {
	if p.node == nil {
		return p, false
	}
	content := p.node.Content
	switch p.node.Kind {
	case yaml.SequenceNode:
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(content) {
			return positionOf(p.file, content[i]), true
		}
	case yaml.MappingNode:
		for i := 0; i < len(content); i += 2 {
			if key := content[i]; key.Value == name {
				return position{file: p.file, line: key.Line, node: content[i+1]}, true
			}
		}
	}
	return p, false
}

var pathElement = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`)

// field returns the position of a field such as spec.containers[0].name, or of its nearest parent that is in the file.
func (p position) field(path string) position {
	for _, element := range pathElement.FindAllStringSubmatch(path, -1) {
		next, found := p.child(element[1] + element[2])
		if !found {
			break
		}
		p = next
	}
	return p
}

// scalar returns the position of the first scalar below p that has the given value. If there is none, it returns p and false.
func (p position) scalar(value string) (position, bool) {
	if p.node == nil {
		return p, false
	}
	if p.node.Kind == yaml.ScalarNode {
		return p, p.node.Value == value
	}
	for _, node := range p.node.Content {
		if at, found := positionOf(p.file, node).scalar(value); found {
			return at, true
		}
	}
	return p, false
}
