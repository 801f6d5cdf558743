package render

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"

	"kinship.dev/kinship/internal/analysis/tree"
	"kinship.dev/kinship/internal/base/term"
)

// look is how a diagram draws a node.
type look struct{ class, colour string }

var (
	plainLook   = look{"plain", "#f3f4f6"}
	readyLook   = look{"ready", "#d1fae5"}
	unreadyLook = look{"unready", "#fef3c7"}
	goingLook   = look{"terminating", "#fecaca"}
	ghostLook   = look{"unseen", "#ffffff"}
)

func lookOf(node *tree.Node) look {
	switch {
	case node.Presence != tree.Present:
		return ghostLook
	case !node.Deleted.IsZero():
		return goingLook
	case node.Ready == nil:
		return plainLook
	case *node.Ready:
		return readyLook
	}
	return unreadyLook
}

// caption returns a node's lines, each passed through escape.
func caption(node *tree.Node, escape func(string) string) []string {
	name, state := strings.TrimPrefix(node.Namespace+"/"+node.Name, "/"), node.Status
	if node.Presence != tree.Present {
		state = string(node.Presence)
	} else if !node.Deleted.IsZero() {
		state = "Terminating"
	}
	var lines []string
	for _, line := range append([]string{node.Kind, name, state}, node.Finalizers...) {
		if line != "" {
			lines = append(lines, escape(term.Safe(line)))
		}
	}
	return lines
}

// DOT prints a tree for Graphviz.
func DOT(w io.Writer, t *tree.Tree) error {
	out := bufio.NewWriter(w)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace
	fmt.Fprintln(out, "digraph ownership {")
	fmt.Fprintln(out, `  node [shape=box, style="rounded,filled", fontname=Helvetica];`)
	fmt.Fprintln(out, "  edge [fontname=Helvetica, fontsize=10];")
	for i := range t.Nodes {
		node, extra := &t.Nodes[i], ""
		if node.Presence != tree.Present {
			extra = `, style="rounded,dashed"`
		} else if node.Target {
			extra = ", penwidth=3"
		}
		label := strings.Join(caption(node, escape), `\n`)
		fmt.Fprintf(out, "  n%d [label=\"%s\", fillcolor=%q%s];\n", node.ID, label, lookOf(node).colour, extra)
	}
	for _, edge := range t.Edges {
		width := 1
		if edge.Controller {
			width = 2
		}
		fmt.Fprintf(out, "  n%d -> n%d [label=%q, penwidth=%d];\n", edge.Owner, edge.Dependent, " "+referenceMarks(edge), width)
	}
	for _, link := range t.Links {
		const linkStyle = `style=dotted, color="#0e7490", fontcolor="#0e7490", arrowhead=open`
		fmt.Fprintf(out, "  n%d -> n%d [label=%q, %s];\n", link.From, link.To, " "+link.Relation, linkStyle)
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}

// Mermaid prints a tree as a Mermaid flowchart.
func Mermaid(w io.Writer, t *tree.Tree) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "flowchart TD")
	for i := range t.Nodes {
		node := &t.Nodes[i]
		fmt.Fprintf(out, "  n%d[\"%s\"]:::%s\n", node.ID, strings.Join(caption(node, escapeMermaid), "<br>"), lookOf(node).class)
		if node.Target {
			fmt.Fprintf(out, "  style n%d stroke-width:3px\n", node.ID)
		}
	}
	for _, edge := range t.Edges {
		arrow := "-->"
		if edge.Controller {
			arrow = "==>"
		}
		fmt.Fprintf(out, "  n%d %s|%s| n%d\n", edge.Owner, arrow, referenceMarks(edge), edge.Dependent)
	}
	for _, link := range t.Links {
		fmt.Fprintf(out, "  n%d -.->|%s| n%d\n", link.From, link.Relation, link.To)
	}
	for _, l := range []look{plainLook, readyLook, unreadyLook, goingLook} {
		fmt.Fprintf(out, "  classDef %s fill:%s,color:#111827\n", l.class, l.colour)
	}
	fmt.Fprintf(out, "  classDef %s fill:%s,color:#111827,stroke-dasharray:4\n", ghostLook.class, ghostLook.colour)
	return out.Flush()
}

// escapeMermaid replaces with an entity each character that Mermaid might read as HTML, Markdown or its own syntax.
func escapeMermaid(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-./ ", r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "#%d;", r)
		}
	}
	return escaped.String()
}
