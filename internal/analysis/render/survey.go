package render

import (
	"io"

	"kinship.dev/kinship/internal/analysis/why"
	"kinship.dev/kinship/internal/base/term"
)

// Survey prints all that is stuck or broken: a summary, a line for each root cause, and then each in full.
// Unless expand is set, long lists are cut short.
func Survey(w io.Writer, s *why.Survey, expand bool) error {
	p := whyPrinter{term.NewPrinter(w), expand}
	p.Paragraph(nil, surveyVerdict(s))
	causes := s.Causes[:p.shown(len(s.Causes), levelsShown)]
	if len(causes) > 1 {
		var rows [][]term.Text
		for _, c := range causes {
			rows = append(rows, []term.Text{
				term.Red.Text(string(c.Code)), term.Plain.Text(Spoken(c.Object)), term.Dim.Text(tally(len(c.Stuck), len(c.Broken))),
			})
		}
		p.Line()
		p.Table(2, rows)
	}
	for _, c := range causes {
		p.finding(findingOf(&c.Cause))
		p.objects("The same goes for ", c.Alike)
		p.objects("Stuck: ", c.Stuck)
		p.objects("Broken: ", c.Broken)
	}
	if more := len(s.Causes) - len(causes); more > 0 {
		p.Line()
		p.Line(term.Dim.Textf("… and %d more root causes (--expand shows them)", more))
	}
	if len(s.Terminating) > 0 {
		p.Line()
		p.Paragraph(nil, term.Plain.Textf("Terminating, with no cause seen: %s.", p.some(objectsOf(s.Terminating))))
	}
	p.footnotes(s.Notes, s.NotSeen)
	return p.Flush()
}

func surveyVerdict(s *why.Survey) term.Text {
	scope := "in all namespaces"
	if s.Namespace != "" {
		scope = "in namespace " + s.Namespace + " (-A for all)"
	}
	examined := term.Plain.Textf("Examined %s %s: ", term.Count(s.Examined, "object"), scope)
	switch {
	case len(s.Causes) > 0:
		return append(examined, term.Red.Textf("%s, with %s.", tally(s.Count()), term.Count(len(s.Causes), "root cause"))...)
	case len(s.NotSeen) > 0:
		return append(examined, term.Yellow.Text("nothing that could be seen is stuck or broken.")...)
	}
	return append(examined, term.Green.Text("nothing is stuck or broken.")...)
}

func tally(stuck, broken int) string {
	switch {
	case broken == 0:
		return term.Count(stuck, "object") + " stuck"
	case stuck == 0:
		return term.Count(broken, "object") + " broken"
	}
	return term.Count(stuck, "object") + " stuck and " + term.Count(broken, "object") + " broken"
}

func (p whyPrinter) objects(lead string, refs []why.Ref) {
	if len(refs) > 0 {
		p.Paragraph(term.Plain.Text("  "), term.Dim.Text(lead), term.Plain.Text(p.some(objectsOf(refs))+"."))
	}
}

func objectsOf(refs []why.Ref) []string {
	objects := make([]string, len(refs))
	for i, ref := range refs {
		objects[i] = ref.Object
	}
	return objects
}
