// Package render formats the results of tree and why as text, for the command line and for test failures.
package render

import (
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/tree"
	"kinship.dev/kinship/internal/base/term"
)

// Tree prints a tree as a table. Unless expand is set, large groups are folded into counts.
func Tree(w io.Writer, t *tree.Tree, expand bool) error {
	p := term.NewPrinter(w)
	namespaces := map[string]bool{}
	for _, node := range t.Nodes {
		if node.Namespace != "" {
			namespaces[node.Namespace] = true
		}
	}
	table := [][]term.Text{{nil, term.Dim.Text("NAME"), term.Dim.Text("REFERENCE"), term.Dim.Text("STATUS"), term.Dim.Text("AGE"), nil}}
	if len(namespaces) > 1 {
		table[0][0] = term.Dim.Text("NAMESPACE")
	}
	for _, row := range t.Outline(expand) {
		cells := treeCells(row, t.Time)
		if len(namespaces) > 1 && row.Form != tree.Folded {
			cells[0] = term.Plain.Text(row.Node.Namespace)
		}
		if cells[5].Width() > 0 {
			table[0][5] = term.Dim.Text("NOTES")
		}
		table = append(table, cells)
	}
	if len(table) > 1 {
		p.Table(0, table)
	} else {
		p.Line(term.Plain.Text("No object has an owner or a dependent."))
	}
	if t.Unrelated > 0 {
		p.Line(term.Dim.Textf("Left out: %s with no owner or dependent (--expand lists them).", term.Count(t.Unrelated, "object")))
	}
	for i, gap := range t.NotSeen {
		if i == gapsShown && !expand {
			p.Line(term.Yellow.Textf("Not seen: %d more (--expand lists them).", len(t.NotSeen)-i))
			break
		}
		p.Paragraph(term.Yellow.Text("Not seen: "), term.Plain.Text(gap+"."))
	}
	return p.Flush()
}

const gapsShown = 3

// treeCells returns a row's cells: namespace (left empty for the caller), name, reference, status, age and notes.
func treeCells(row tree.Row, now time.Time) []term.Text {
	node, cells := row.Node, make([]term.Text, 6)
	name := term.Plain.Text(node.Kind + "/" + node.Name)
	if row.Edge != nil {
		cells[2] = term.Dim.Text(referenceMarks(*row.Edge))
	}
	switch row.Form {
	case tree.Folded:
		name, cells[5] = term.Dim.Textf("%s/… %d more", node.Kind, row.Fold.Siblings), foldNotes(row.Fold)
	case tree.Repeated:
		cells[5] = term.Dim.Text("↑ shown above, under another owner")
	case tree.Cycle:
		cells[5] = term.Yellow.Text("↺ a cycle: it is above this line")
	case tree.Continued:
		cells[5] = term.Dim.Text("↓ continued below")
	case tree.LinkOut, tree.LinkIn:
		name, cells[2] = term.Cyan.Text(node.Kind+"/"+node.Name), term.Cyan.Text(relationWords(row))
		cells[3] = statusText(node)
	case tree.Shown:
		if node.Target {
			name = term.Bold.Text(node.Kind + "/" + node.Name + " ◀")
		}
		cells[3], cells[4], cells[5] = statusText(node), term.Plain.Text(age(node.Created, now)), nodeNotes(node, now)
	}
	cells[1] = append(branches(row), name...)
	return cells
}

func branches(row tree.Row) term.Text {
	var lines strings.Builder
	for depth, last := range row.Last {
		shapes := [2]string{"│  ", "   "}
		if depth == len(row.Last)-1 && row.Link != nil {
			shapes = [2]string{"├┄ ", "└┄ "}
		} else if depth == len(row.Last)-1 {
			shapes = [2]string{"├─ ", "└─ "}
		}
		if last {
			lines.WriteString(shapes[1])
		} else {
			lines.WriteString(shapes[0])
		}
	}
	return term.Dim.Text(lines.String())
}

func referenceMarks(edge tree.Edge) string {
	switch {
	case edge.Controller && edge.Blocking:
		return "controller, blocks"
	case edge.Controller:
		return "controller"
	case edge.Blocking:
		return "blocks"
	}
	return "plain"
}

// relationWords says how the row's object is linked to its parent row.
func relationWords(row tree.Row) string {
	words := map[links.Relation][2]string{
		links.Selects: {"selected", "selects it"}, links.Mounts: {"mounted", "mounts it"}, links.Reads: {"read", "reads it"},
		links.BoundTo: {"bound", "bound"}, links.Manages: {"managed", "manages it"}, links.Uses: {"used", "uses it"},
	}[row.Link.Relation]
	if row.Form == tree.LinkIn {
		return "(" + words[1] + ")"
	}
	return "(" + words[0] + ")"
}

func statusText(node *tree.Node) term.Text {
	switch {
	case node.Presence == tree.Absent:
		return term.Red.Text("absent")
	case node.Presence == tree.Unknown:
		return term.Yellow.Text("unknown")
	case !node.Deleted.IsZero():
		return term.Red.Text("Terminating")
	case node.Ready == nil:
		return term.Plain.Text(node.Status)
	case *node.Ready:
		return term.Green.Text(node.Status)
	}
	return term.Yellow.Text(node.Status)
}

func nodeNotes(node *tree.Node, now time.Time) term.Text {
	finalizers := strings.Join(node.Finalizers, ", ")
	switch {
	case node.Presence != tree.Present:
		return term.Dim.Text(node.Reason)
	case !node.Deleted.IsZero() && finalizers != "":
		return term.Red.Textf("deleted %s ago, held by %s", age(node.Deleted, now), finalizers)
	case !node.Deleted.IsZero():
		return term.Red.Textf("deleted %s ago", age(node.Deleted, now))
	case finalizers != "":
		return term.Dim.Text("finalizers: " + finalizers)
	}
	return nil
}

func foldNotes(fold *tree.Fold) term.Text {
	part := func(style term.Style, count int, what string) term.Text {
		if count == 0 {
			return nil
		}
		return style.Textf("%d %s", count, what)
	}
	return term.Join(", ",
		part(term.Yellow, fold.NotReady, "not ready"), part(term.Red, fold.Terminating, "terminating"), part(term.Dim, fold.Below, "below them"))
}

func age(since, now time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(now.Sub(since), 0))
}
