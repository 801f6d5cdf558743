package explore

import (
	"fmt"
	"io"
	"strings"
	"time"

	"kinship.dev/kinship/internal/analysis/outcome"
	"kinship.dev/kinship/internal/analysis/render"
	"kinship.dev/kinship/internal/base/shell"
	"kinship.dev/kinship/internal/base/term"
)

// How much of a finding the text shows.
const (
	harmsShown = 6
	alsoShown  = 3
)

// WriteText prints the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	out := term.NewPrinter(w)
	for i, f := range r.Findings {
		out.Paragraph(term.Red.Bolder().Textf("%d. %s: ", i+1, f.Fault), term.Bold.Text(f.What))
		f.print(out)
		out.Line()
	}
	for _, f := range r.Unconfirmed {
		out.Paragraph(term.Yellow.Text("Seen only once: "), term.Plain.Text(f.What+" "), describeHarm(f.Harms[0]), term.Plain.Text("."))
		out.Line(term.Plain.Text("  " + f.Replay))
		out.Line()
	}
	if r.Serial != "" {
		out.Paragraph(nil, term.Plain.Textf("The runs went one at a time, as a fixed port requires: side by side and %s.", r.Serial))
	}
	for _, sentence := range r.LeftOut {
		out.Paragraph(nil, term.Yellow.Text(sentence))
	}
	verdict := term.Count(len(r.Findings), "finding")
	if len(r.Findings) == 0 {
		verdict = "No finding"
	}
	summary := fmt.Sprintf("%s from the %s tried; %d never fired, and %d were skipped. That took %s and %v.", verdict,
		term.Count(r.Tried, "fault"), len(r.NeverFired), r.Skipped, term.Count(r.Runs, "run"), time.Duration(r.Seconds)*time.Second)
	if r.Tried > 0 {
		out.Paragraph(nil, term.Bold.Text(summary))
	}
	return out.Flush()
}

func describeHarm(d outcome.Difference) term.Text {
	if d.Object == "" {
		return term.Plain.Text(strings.ToUpper(d.Detail[:1]) + d.Detail[1:])
	}
	subject := term.Bold.Text(render.Spoken(d.Object))
	if d.Field != "" {
		subject = term.Join(": ", subject, term.Plain.Text(d.Field))
	}
	return term.Join(" ", subject, term.Plain.Text(d.Detail))
}

func (f Finding) print(out *term.Printer) {
	const indent = "   "
	plain := term.Plain.Text
	out.Line()
	for _, d := range f.Harms[:min(len(f.Harms), harmsShown)] {
		out.Paragraph(term.Red.Text(indent+string(d.Harm)+"  "), describeHarm(d))
	}
	if more := len(f.Harms) - harmsShown; more > 0 {
		out.Line(term.Dim.Text(indent + "… and " + term.Count(more, "more difference")))
	}
	out.Line()
	var rows [][]term.Text
	for _, line := range f.Requests {
		style := term.Plain
		if line.By == "fault" {
			style = term.Yellow
		}
		if line.Times > 1 {
			line.Result += fmt.Sprintf(", %d times", line.Times)
		}
		rows = append(rows, []term.Text{term.Dim.Textf("%6.2f s", line.Seconds), style.Text(line.By), style.Text(line.What), plain(line.Result)})
	}
	out.Table(len(indent), rows)
	for _, block := range []string{f.Tree, f.Output} {
		if block != "" {
			out.Line()
		}
		for line := range strings.Lines(block) {
			out.Line(plain(strings.TrimRight(indent+line, " \n")))
		}
	}
	out.Line()
	out.Line(plain(indent + "Replay it:  " + f.Replay))
	out.Paragraph(plain(indent+"In a test:  "), term.Plain.Textf("inject %q %s.", f.Inject, f.InjectWhen))
	if d := f.Harms[0]; d.Harm == outcome.Changed {
		out.Line(plain(indent + "To allow:   " + shell.Line("--ignore", d.Object+":"+d.Field)))
	}
	for i, other := range f.Also[:min(len(f.Also), alsoShown)] {
		label := "Also after: "
		if i > 0 {
			label = strings.Repeat(" ", len(label))
		}
		out.Line(term.Dim.Text(indent + label + other))
	}
	if more := len(f.Also) - alsoShown; more > 0 {
		out.Line(term.Dim.Textf("%s            … and %d more", indent, more))
	}
}
