package main

import (
	"regexp"
	"slices"
	"strings"
)

// A step is a `sh` block, or one command of a `console` block with the output that the page shows.
type step struct{ commands, shown string }

var (
	block = regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```$")
	// The rest of .ci/run runs the lines that build, install or test.
	forContributors = regexp.MustCompile(`(?m)^(\w+=(\$\(.*?\))?\S* )*(go (test|install|build|run \./test|-C)|test/|sudo |cd internal/).*\n`)
)

func stepsOf(page string) (steps []step) {
	for _, found := range block.FindAllStringSubmatch(page, -1) {
		if found[1] == "sh" {
			if commands := forContributors.ReplaceAllString(found[2], ""); commands != "" {
				steps = append(steps, step{commands: commands})
			}
			continue
		}
		for line := range strings.Lines(found[2]) {
			if command, isNew := strings.CutPrefix(line, "$ "); isNew {
				steps = append(steps, step{commands: command})
			} else if last := &steps[len(steps)-1]; strings.Count(last.commands, "'")%2 == 1 {
				last.commands += line
			} else {
				last.shown += line
			}
		}
	}
	return steps
}

// generated matches what differs between runs.
var generated = regexp.MustCompile(strings.Join([]string{
	`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, // a UID
	`csi-[0-9a-f]+…?`,                           // a VolumeAttachment's name, which a page may shorten
	`-[b-z2-9]{5}\b`,                            // a generated name's suffix
	`\d{4}-\d\d-\d\dT[\d:]+Z`,                   // a timestamp
	`\b\d+s\b`,                                  // an age
	`\b10(\.\d+){3}`,                            // a Pod or Service IP
	`node-\d`,
	`\d+ objects`,
}, "|"))

// isShownBy reports whether the output has the page's words in their order. A page may leave words out, and break lines.
func (s step) isShownBy(output string) bool {
	printed := strings.Fields(generated.ReplaceAllString(output, "*"))
	for word := range strings.FieldsSeq(generated.ReplaceAllString(s.shown, "*")) {
		if word == "…" {
			continue
		}
		at := slices.Index(printed, word)
		if at < 0 {
			return false
		}
		printed = printed[at+1:]
	}
	return true
}

func (s step) shouldFail() bool {
	return regexp.MustCompile(`(?mi)^error( from server|:)`).MatchString(s.shown)
}

// onlyLooks reports whether the step is read-only, and so may be retried while the controllers catch up.
func (s step) onlyLooks() bool { return s.shown != "" && strings.HasPrefix(s.commands, "kubectl get ") }
