package cli

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"kinship.dev/kinship/internal/base/term"
)

const (
	// markdownSize bounds the bytes of text in a comment. GitHub takes 65,536 characters, and a CI job may add a few.
	markdownSize = 60_000
	// markdownWidth is about as many columns as a comment shows.
	markdownWidth = 100
	// markdownLine bounds one line, so that a long name cannot use up the comment.
	markdownLine = 600
)

// printPlanMarkdown writes a plan as a comment for a pull request. All text from the cluster or the manifests is in code blocks:
// escaping would not stop a forge from turning it into mentions and links.
func printPlanMarkdown(w io.Writer, r planReport, expand bool) error {
	sections := r.sections()
	m := &markdown{expand: expand, namespace: sharedNamespace(sections), left: markdownSize}
	fmt.Fprintf(m, "### Plan: %s\n\n", r.tally())
	m.block(m.left, func(p planPrinter) { p.heading(r) })
	if len(r.Warnings) > 0 {
		m.WriteString("#### Warnings\n\n")
		m.block(m.left*2/3, func(p planPrinter) { p.warnings("warning", term.Plain, r.Warnings) })
	}
	for i, section := range sections {
		fmt.Fprintf(m, "<details%s><summary>%s (%d)</summary>\n\n", openIfFirst(i), section.title, len(section.entries))
		m.block(m.left/(len(sections)-i+1), func(p planPrinter) { p.section(section) })
		m.WriteString("</details>\n\n")
	}
	if len(r.Notes) > 0 {
		fmt.Fprintf(m, "<details><summary>Notes (%d)</summary>\n\n", len(r.Notes))
		m.block(m.left, func(p planPrinter) { p.warnings("note", term.Plain, r.Notes) })
		m.WriteString("</details>\n\n")
	}
	m.WriteString("Nothing has been changed.\n")
	_, err := io.WriteString(w, m.String())
	return err
}

func openIfFirst(index int) string {
	if index == 0 {
		return " open"
	}
	return ""
}

type markdown struct {
	strings.Builder
	expand    bool
	namespace string
	// left is how many bytes the remaining blocks may take.
	left int
}

var backticks = regexp.MustCompile("`{3,}")

// block writes what draw prints as a code block of at most size bytes. Its fence is longer than any in the text.
func (m *markdown) block(size int, draw func(planPrinter)) {
	var printed strings.Builder
	p := planPrinter{term.NewPlainPrinter(&printed, markdownWidth), m.expand, m.namespace}
	draw(p)
	_ = p.Flush() // A Builder does not fail.
	lines, fence := strings.Split(strings.Trim(printed.String(), "\n"), "\n"), "```"
	var shown strings.Builder
	for len(lines) > 0 {
		line, longer := lines[0], fence
		if len(line) > markdownLine {
			line = strings.ToValidUTF8(line[:markdownLine], "") + "…"
		}
		for _, run := range backticks.FindAllString(line, -1) {
			longer = max(longer, run+"`")
		}
		if shown.Len()+len(line)+2*len(longer) >= size {
			break
		}
		shown.WriteString(line + "\n")
		lines, fence = lines[1:], longer
	}
	m.left -= shown.Len() + 2*len(fence)
	fmt.Fprintf(m, "%stext\n%s%[1]s\n\n", fence, shown.String())
	if len(lines) > 0 {
		fmt.Fprintf(m, "**%s did not fit.** `-o json` has everything.\n\n", term.Count(len(lines), "more line"))
	}
}
