package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"kinship.dev/kinship/internal/analysis/tree"
	"kinship.dev/kinship/internal/analysis/why"
	"kinship.dev/kinship/internal/base/term"
)

// How much is shown without --expand.
const (
	hopsShown   = 6
	levelsShown = 12
	alikeShown  = 2
	lossesShown = 5
)

type whyPrinter struct {
	*term.Printer
	expand bool
}

// Spoken turns "Kind/namespace/name" into "Kind namespace/name", for use in a sentence.
func Spoken(object string) string {
	kind, rest, _ := strings.Cut(object, "/")
	return kind + " " + strings.TrimPrefix(rest, "/")
}

// Why prints an answer. Unless expand is set, long lists are cut short.
func Why(w io.Writer, a *why.Answer, expand bool) error {
	p := whyPrinter{term.NewPrinter(w), expand}
	p.Paragraph(nil, term.Bold.Text(Spoken(a.Object)), term.Plain.Text(" "), verdict(a))
	if len(a.Path) > 1 {
		p.section("It waits for")
		p.outline(a.Path)
	}
	if len(a.Origins) > 1 {
		p.section("It comes from")
		p.outline(a.Origins)
	} else if a.State == why.Live {
		p.Line(term.Plain.Text("It has no owner, and no sign of Helm, Argo CD or Flux."))
	}
	p.users(a.Users)
	var findings []whyFinding
	for _, c := range a.Causes {
		findings = append(findings, findingOf(c))
	}
	for _, problem := range a.Problems {
		findings = append(findings, whyFinding{Problem: problem})
	}
	p.findings(findings)
	p.footnotes(a.Notes, a.NotSeen)
	return p.Flush()
}

func findingOf(c *why.Cause) whyFinding {
	label := string(c.Diagnosis)
	if c.Latent {
		label = strings.TrimPrefix(label+", will hold it next", ", ")
	}
	return whyFinding{why.Problem{Code: c.Code, Ref: c.Ref, Reason: c.Reason, Evidence: c.Evidence, Advice: c.Advice}, label}
}

func (p whyPrinter) users(users []why.User) {
	if len(users) == 0 {
		return
	}
	p.section("It is used by")
	var rows [][]term.Text
	for _, user := range users[:p.shown(len(users), hopsShown)] {
		rows = append(rows, []term.Text{term.Plain.Text(Spoken(user.Object)), term.Dim.Text(user.Reason)})
	}
	if more := len(users) - len(rows); more > 0 {
		rows = append(rows, []term.Text{term.Dim.Textf("… and %d more", more)})
	}
	p.Table(2, rows)
}

func (p whyPrinter) footnotes(notes, notSeen []string) {
	if len(notes)+len(notSeen) > 0 {
		p.Line()
	}
	p.list(term.Cyan.Text("Note: "), notes, hopsShown)
	p.list(term.Yellow.Text("Not seen: "), notSeen, gapsShown)
}

func verdict(a *why.Answer) term.Text {
	ago := ""
	if elapsed := age(a.Deleted, a.Time); elapsed != "" && elapsed != "0s" {
		ago = " It was deleted " + elapsed + " ago."
	}
	switch {
	case a.State == why.Stuck:
		return append(term.Red.Textf("is stuck terminating, with %s.", term.Count(len(a.Causes), "root cause")), term.Plain.Text(ago)...)
	case a.State == why.Terminating && len(a.NotSeen) > 0:
		return append(term.Yellow.Text("is terminating. No cause was found in what could be seen."), term.Plain.Text(ago)...)
	case a.State == why.Terminating:
		return append(term.Green.Text("is terminating, and should finish by itself."), term.Plain.Text(ago)...)
	case a.IsCollected():
		return term.Red.Text("is about to be deleted by the garbage collector.")
	case len(a.Problems) > 0:
		return term.Yellow.Textf("is not being deleted, but has %s.", term.Count(len(a.Problems), "problem"))
	}
	return term.Green.Text("is not being deleted, and shows no problem.")
}

func (p whyPrinter) section(title string) {
	p.Line()
	p.Line(term.Dim.Text(title + ":"))
}

// shown returns how many of a list to print.
func (p whyPrinter) shown(length, limit int) int {
	if p.expand || length <= limit+1 {
		return length
	}
	return limit
}

func (p whyPrinter) list(lead term.Text, lines []string, limit int) {
	shown := p.shown(len(lines), limit)
	for _, line := range lines[:shown] {
		p.Paragraph(lead, term.Plain.Text(line))
	}
	if shown < len(lines) {
		p.Line(lead, term.Dim.Textf("… and %d more (--expand lists them)", len(lines)-shown))
	}
}

// outline draws hops as a tree. What lies deeper than levelsShown is not indented further, and unless
// it is expanded, only the causes there are shown.
func (p whyPrinter) outline(hops []why.Hop) {
	// later counts the siblings that follow each hop.
	later, ahead := make([]int, len(hops)), []int{}
	for i, hop := range slices.Backward(hops) {
		ahead = append(ahead, make([]int, max(hop.Depth+1-len(ahead), 0))...)[:hop.Depth+1]
		later[i] = ahead[hop.Depth]
		ahead[hop.Depth]++
	}
	var rows [][]term.Text
	var last []bool
	var earlier []int
	row := func(cells ...term.Text) {
		lines := branches(tree.Row{Last: last[1:min(len(last), levelsShown+2)]})
		cells[0] = slices.Concat(lines, cells[0])
		rows = append(rows, cells)
	}
	for i := 0; i < len(hops); i++ {
		hop := hops[i]
		earlier = append(earlier, 0)[:hop.Depth+1]
		last = append(last[:hop.Depth], later[i] == 0)
		switch end := i; {
		case !p.expand && hop.Depth > levelsShown:
			for end < len(hops) && hops[end].Depth > levelsShown {
				end++
			}
			last[hop.Depth] = true
			row(term.Dim.Textf("… %d more, down to %s", end-i, Spoken(hops[end-1].Object)))
			i = end - 1
		case !p.expand && earlier[hop.Depth] >= hopsShown && later[i] > 0:
			for end < len(hops) && hops[end].Depth >= hop.Depth {
				end++
			}
			last[hop.Depth] = true
			row(term.Dim.Textf("… and %d more", later[i]+1))
			i = end - 1
		default:
			earlier[hop.Depth]++
			row(hopCells(hop)...)
		}
	}
	p.Table(2, rows)
}

func hopCells(hop why.Hop) []term.Text {
	switch {
	case hop.Code == why.Finalizer:
		return []term.Text{term.Red.Text("✗ " + strings.TrimPrefix(strings.TrimPrefix(hop.Reason, "has "), "the "))}
	case hop.Code != "":
		return []term.Text{term.Red.Text("✗ " + Spoken(hop.Object)), term.Red.Text(hop.Reason)}
	case hop.Repeated:
		return []term.Text{term.Plain.Text(Spoken(hop.Object)), term.Dim.Text(hop.Reason + " (shown above)")}
	}
	return []term.Text{term.Plain.Text(Spoken(hop.Object)), term.Dim.Text(hop.Reason)}
}

// whyFinding is a cause or a problem.
type whyFinding struct {
	why.Problem
	label string
}

// findings prints the first few of each group that differ only in their object.
func (p whyPrinter) findings(all []whyFinding) {
	var order [][3]string
	groups := map[[3]string][]whyFinding{}
	for _, f := range all {
		key := [3]string{string(f.Code), f.label, f.Reason}
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], f)
	}
	shownGroups := p.shown(len(order), levelsShown)
	for _, key := range order[:shownGroups] {
		group := groups[key]
		shown := len(group)
		if !p.expand && shown > alikeShown {
			shown = 1
		}
		for _, f := range group[:shown] {
			p.finding(f)
		}
		var rest []string
		for _, f := range group[shown:] {
			rest = append(rest, f.Object)
		}
		if len(rest) > 0 {
			p.Paragraph(term.Plain.Text("  "), term.Dim.Textf("The same goes for %s (--expand shows each).", p.some(rest)))
		}
	}
	if shownGroups < len(order) {
		p.Line()
		p.Line(term.Dim.Textf("… and %d more groups (--expand shows them)", len(order)-shownGroups))
	}
}

var riskStyles = map[why.Risk]term.Style{why.Safe: term.Green, why.Reversible: term.Yellow, why.Destructive: term.Red}

func (p whyPrinter) finding(f whyFinding) {
	p.Line()
	title := term.Red.Bolder().Text(string(f.Code))
	if f.label != "" {
		title = append(title, term.Red.Text(" ("+f.label+")")...)
	}
	p.Line(title)
	p.Paragraph(term.Plain.Text("  "), term.Bold.Text(Spoken(f.Object)), term.Plain.Text(" "+f.Reason+"."))
	p.list(term.Dim.Text("  · "), f.Evidence, hopsShown)
	shown := p.shown(len(f.Advice), hopsShown)
	for i, step := range f.Advice[:shown] {
		p.step(i+1, step)
	}
	if shown < len(f.Advice) {
		p.Line(term.Dim.Textf("  … and %d more steps (--expand lists them)", len(f.Advice)-shown))
	}
}

func (p whyPrinter) step(number int, step why.Step) {
	style, indent := riskStyles[step.Risk], term.Plain.Text("     ")
	text := term.Plain.Text(step.Text)
	if step.Risk != why.Safe {
		text = append(style.Textf("[%s] ", step.Risk), text...)
	}
	p.Paragraph(style.Bolder().Textf("  %d. ", number), text)
	if step.Command != "" {
		p.Line(indent, term.Cyan.Text("  "+step.Command))
	}
	if step.Effect == nil || step.Risk == why.Safe && len(step.Effect.Deletes)+len(step.Effect.Later) == 0 {
		return
	}
	var sentences []string
	say := func(format string, objects []string) {
		if len(objects) > 0 {
			sentences = append(sentences, fmt.Sprintf(format, p.some(objects)))
		}
	}
	say("That would remove %s.", step.Effect.Deletes)
	say("Once everything else is released, %s would be deleted.", step.Effect.Later)
	say("Still held by finalizers of their own: %s.", step.Effect.Held)
	say("It would orphan %s.", step.Effect.Orphans)
	if len(sentences) == 0 {
		sentences = append(sentences, "That alone deletes no object.")
	}
	p.Paragraph(indent, term.Dim.Text(strings.Join(sentences, " ")))
	p.list(term.Yellow.Text("     ! "), step.Effect.Warnings, alikeShown)
}

// some names the first few objects, and counts the rest.
func (p whyPrinter) some(objects []string) string {
	shown := p.shown(len(objects), lossesShown)
	var names []string
	for _, object := range objects[:shown] {
		names = append(names, Spoken(object))
	}
	if shown < len(objects) {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(objects)-shown)
	}
	return strings.Join(names, ", ")
}
