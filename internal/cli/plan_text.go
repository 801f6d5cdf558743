package cli

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/term"
)

// How much is shown without --expand.
const (
	planAlikeShown    = 4  // objects of one kind in a stage
	planStagesShown   = 12 // stages in a section
	planWarningsShown = 5  // warnings with one code
)

type planSection struct {
	title, subtitle, mark string
	style                 term.Style
	entries               []plan.Entry
}

type planPrinter struct {
	*term.Printer
	expand bool
	// namespace is the one that all namespaced objects share, if they do.
	namespace string
}

// planReport is a plan, with what was asked.
type planReport struct {
	*plan.Plan
	// verb and what make the heading. If what is empty, it is the targets. how is said in brackets.
	verb, what string
	targets    []*snapshot.Object
	how        []string
}

func (r planReport) sections() []planSection {
	until := "the stuck objects are released"
	if r.Until != "" && len(r.Stuck) > 0 {
		until = r.Until + ", or " + until
	} else if r.Until != "" {
		until = r.Until
	}
	return slices.DeleteFunc([]planSection{
		{"Deleted", "", "-", term.Red, r.Deleted},
		{"Stuck", "terminating, and held", "!", term.Yellow, r.Stuck},
		{"Later", "live for now, deleted once " + until, "…", term.Magenta, r.Later},
		{"Orphaned", "live, with an owner fewer", "~", term.Cyan, r.Orphaned},
		{"Recreated", "", "+", term.Green, r.Recreated},
		{"Adopted", "", "+", term.Green, r.Adopted},
	}, func(s planSection) bool { return len(s.entries) == 0 })
}

// tally counts the lists and the warnings. It has no text from the cluster.
func (r planReport) tally() (tally term.Text) {
	for _, s := range r.sections() {
		tally = term.Join(", ", tally, s.style.Textf("%d %s", len(s.entries), strings.ToLower(s.title)))
	}
	if tally == nil {
		tally = term.Plain.Text("nothing is deleted")
	}
	if count := len(r.Warnings); count > 0 {
		tally = term.Join("; ", tally, term.Yellow.Bolder().Text(term.Count(count, "warning")))
	}
	return tally
}

func printPlan(w io.Writer, r planReport, expand bool) error {
	sections := r.sections()
	p := planPrinter{term.NewPrinter(w), expand, sharedNamespace(sections)}
	p.heading(r)
	p.Line(term.Bold.Text("Plan: "), r.tally(), term.Plain.Text("."), term.Dim.Text(" Nothing has been changed."))
	p.warnings("warning", term.Yellow, r.Warnings)
	for _, section := range sections {
		p.section(section)
	}
	p.warnings("note", term.Cyan, r.Notes)
	return p.Flush()
}

func sharedNamespace(sections []planSection) (shared string) {
	for _, section := range sections {
		for _, e := range section.entries {
			if namespace := e.Object.Namespace; shared == "" {
				shared = namespace
			} else if namespace != "" && namespace != shared {
				return ""
			}
		}
	}
	return shared
}

func (p planPrinter) name(obj *snapshot.Object) term.Text {
	place := ""
	if obj.Namespace != "" && obj.Namespace != p.namespace {
		place = obj.Namespace + "/"
	}
	return term.Join("", term.Plain.Text(obj.Kind+" "+place), term.Bold.Text(obj.Name))
}

func (p planPrinter) heading(r planReport) {
	what := term.Bold.Text(cmp.Or(r.what, term.Count(len(r.targets), "object")))
	if r.what == "" && len(r.targets) == 1 {
		what = p.name(r.targets[0])
	}
	var aside term.Text
	how := r.how
	if p.namespace != "" {
		how = append(slices.Clip(how), "namespace "+p.namespace)
	}
	if len(how) > 0 {
		aside = term.Dim.Text(" (" + strings.Join(how, ", ") + ")")
	}
	p.Line(term.Plain.Text(r.verb+" "), what, aside)
}

func (p planPrinter) section(s planSection) {
	p.Line()
	p.Line(term.Join("  ", s.style.Bolder().Textf("%s (%d)", s.title, len(s.entries)), term.Dim.Text(s.subtitle)))
	var rows [][]term.Text
	for rest, stages := s.entries, 0; len(rest) > 0; stages++ {
		if !p.expand && stages == planStagesShown && len(rest) > planAlikeShown {
			summary := term.Dim.Textf("… and %d more, to stage %d", len(rest), rest[len(rest)-1].Stage)
			rows = append(rows, []term.Text{nil, nil, summary, term.Dim.Text("--expand lists them")})
			break
		}
		var stage []plan.Entry
		stage, rest = cutRun(rest, func(a, b plan.Entry) bool { return a.Stage == b.Stage })
		first, number := len(rows), stage[0].Stage
		for len(stage) > 0 {
			var alike []plan.Entry
			alike, stage = cutRun(stage, func(a, b plan.Entry) bool { return a.Object.Type == b.Object.Type })
			rows = append(rows, p.rows(s, alike)...)
		}
		rows[first][0] = term.Dim.Text("stage " + strconv.Itoa(number))
	}
	p.Table(2, rows)
}

// cutRun splits off the leading items that are like the first one.
func cutRun[T any](list []T, alike func(a, b T) bool) (run, rest []T) {
	size := slices.IndexFunc(list, func(item T) bool { return !alike(list[0], item) })
	if size < 0 {
		return list, nil
	}
	return list[:size], list[size:]
}

// rows draws the objects of one kind in one stage.
func (p planPrinter) rows(s planSection, alike []plan.Entry) [][]term.Text {
	shown, mark := alike, s.style.Text(s.mark)
	if !p.expand && len(alike) > planAlikeShown+1 {
		shown = alike[:planAlikeShown]
	}
	var rows [][]term.Text
	for _, e := range shown {
		rows = append(rows, []term.Text{nil, mark, p.name(e.Object), term.Dim.Text(e.Reason)})
		for _, held := range e.Holds {
			rows = append(rows, []term.Text{nil, nil, nil, s.style.Text("waits for " + held.Reason)})
		}
		if e.Race != nil {
			words := mapped(e.Race, func(o plan.Outcome) string { return strings.ReplaceAll(string(o), "-", " ") })
			rows = append(rows, []term.Text{nil, nil, nil, term.Yellow.Text("a race: " + strings.Join(words, ", or "))})
		}
	}
	if more := len(alike) - len(shown); more > 0 {
		summary := term.Plain.Textf("… and %d more of kind %s", more, alike[0].Object.Kind)
		rows = append(rows, []term.Text{nil, mark, summary, term.Dim.Text("--expand lists them")})
	}
	return rows
}

func (p planPrinter) warnings(label string, style term.Style, warnings []plan.Warning) {
	var codes []plan.WarningCode
	byCode := map[plan.WarningCode][]plan.Warning{}
	for _, w := range warnings {
		if byCode[w.Code] == nil {
			codes = append(codes, w.Code)
		}
		byCode[w.Code] = append(byCode[w.Code], w)
	}
	for _, code := range codes {
		shown := byCode[code]
		if !p.expand && len(shown) > planWarningsShown+1 {
			shown = shown[:planWarningsShown]
		}
		p.Line()
		p.Line(style.Bolder().Textf("%s  %s", label, code))
		for _, w := range shown {
			p.Paragraph(style.Text("  • "), term.Plain.Text(w.Message))
		}
		if more := len(byCode[code]) - len(shown); more > 0 {
			p.Line(term.Dim.Textf("  … and %d more (--expand lists them)", more))
		}
	}
}
