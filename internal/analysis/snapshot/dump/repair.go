package dump

import (
	"bytes"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// This file undoes what redactors, editors and terminals do to a dump after the cluster gave it out.

// Unquoted, troubleshoot.sh's mark is a malformed YAML alias. A private-use character in front makes it
// plain text wherever it stands.
const (
	redacted        = snapshot.Redacted
	escapedRedacted = "\uE000" + redacted
)

func escapeRedacted(text []byte) []byte { return replace(text, redacted, escapedRedacted) }

func unescapeRedacted(text []byte) []byte { return replace(text, escapedRedacted, redacted) }

// replace copies the text only if it changes.
func replace(text []byte, old, replacement string) []byte {
	if !bytes.Contains(text, []byte(old)) {
		return text
	}
	return bytes.ReplaceAll(text, []byte(old), []byte(replacement))
}

var stringOrRedacted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\w.-]*(?:` + regexp.QuoteMeta(redacted) + `[\w.-]*)+`)

// nullRedacted turns the redacted numbers in a line of JSON into nulls.
func nullRedacted(line []byte) []byte {
	if !bytes.Contains(line, []byte(redacted)) {
		return line
	}
	return stringOrRedacted.ReplaceAllFunc(line, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
}

// quoteStrings rewrites a YAML or JSON document with quotes around the labels, annotations and names
// that have lost them. Each keeps its spelling: 1.10 does not become 1.1.
func quoteStrings(document []byte) ([]byte, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(document, &root); err != nil {
		return nil, err
	}
	quoteBelow(&root, "")
	return yaml.Marshal(&root)
}

// quoteBelow quotes the strings under a node, which is the value of the key parent or an item of that.
func quoteBelow(node *yaml.Node, parent string) {
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			quoteBelow(child, parent)
		case i%2 == 0:
		case child.Kind != yaml.ScalarNode:
			quoteBelow(child, node.Content[i-1].Value)
		case child.Tag != "!!null" && isStringField(parent, node.Content[i-1].Value):
			child.Tag, child.Style = "!!str", yaml.DoubleQuotedStyle
		}
	}
}

func isStringField(parent, key string) bool {
	switch parent {
	case "labels", "annotations", "matchLabels", "selector":
		return true
	case "metadata", "ownerReferences":
		return slices.Contains([]string{"name", "namespace", "uid", "resourceVersion"}, key)
	}
	return false
}

var (
	// documentLine matches how JSON and YAML start their unindented lines.
	documentLine = regexp.MustCompile(`^([\s"'{}\],#-]|\[\s*(["{\[\]]|$)|[\w./-]+:(\s|$))`)
	// commandLine matches a shell prompt, or a kubectl command with or without one.
	commandLine = regexp.MustCompile(`^[^"']{0,200}[$#%>❯➜](\s|$)|(^|[\s/])(kubectl|oc|k)(\.exe)?\s`)
	// noticeLine matches what kubectl prints on standard error when it succeeds, and a Markdown fence.
	noticeLine = regexp.MustCompile("^(Warning: |[IWE]\\d{4} \\d\\d:|```)")
)

// isTerminalText reports whether a whole line was copied from a terminal along with kubectl's output.
func isTerminalText(line []byte) bool {
	if len(line) == 0 || line[0] == ' ' {
		return false
	}
	return noticeLine.Match(line) || !documentLine.Match(line) && commandLine.Match(line)
}

// skipTerminalText returns the start of a file without the commands and blank lines that precede its first document.
func skipTerminalText(head []byte) []byte {
	for line := range bytes.Lines(head) {
		if !isTerminalText(line) && !isBlank(line) {
			break
		}
		head = head[len(line):]
	}
	return head
}
