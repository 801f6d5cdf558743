// Package text words the results of the controls for a terminal or a test's log.
package text

import (
	"fmt"
	"strings"
	"time"

	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/controlplane/controls"
)

// mostLines is how many items of a list the text shows.
const mostLines = 10

// spoken turns Kind/namespace/name into "Kind namespace/name".
func spoken(object string) string {
	kind, rest, _ := strings.Cut(object, "/")
	return kind + " " + strings.TrimPrefix(rest, "/")
}

func writeList(out *strings.Builder, lines []string) {
	for _, line := range lines[:min(len(lines), mostLines)] {
		fmt.Fprintf(out, "- %s\n", term.Safe(line))
	}
	if len(lines) > mostLines {
		fmt.Fprintf(out, "- … and %d more.\n", len(lines)-mostLines)
	}
}

// Leaks explains a check that has failed after waiting so long.
func Leaks(l controls.Leaks, waited time.Duration) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%v after the delete of %s, ", waited, term.Safe(spoken(l.Owner)))
	if len(l.Left) == 0 {
		out.WriteString("objects keep coming back:\n")
	} else {
		fmt.Fprintf(&out, "the cluster still has %s that should have gone:\n", term.Count(len(l.Left), "object"))
	}
	var lines []string
	for _, loop := range l.Recreated {
		lines = append(lines, fmt.Sprintf("%s has been created %d times since the delete.", spoken(loop.Object), loop.Times))
	}
	for _, leak := range l.Left {
		if leak.Reason != "" {
			lines = append(lines, spoken(leak.Object)+" "+leak.Reason+".")
		}
	}
	writeList(&out, lines)
	return out.String()
}

// Exception returns an object that may have been meant to stay, or "".
func Exception(l controls.Leaks) string {
	for _, leak := range l.Left {
		if leak.Reason != "" && !leak.Terminating && leak.Object != l.Owner {
			return leak.Object
		}
	}
	return ""
}

func writeCounts(out *strings.Builder, title, unit string, list []controls.Counted) {
	if len(list) == 0 {
		return
	}
	out.WriteString(title + ":\n")
	var lines []string
	for _, item := range list {
		lines = append(lines, fmt.Sprintf("%s (%s%s)", item, term.Count(item.Count, "time"), unit))
	}
	writeList(out, lines)
}

// Refusals lists what authorization has refused each client. It is empty if there is nothing.
func Refusals(r controls.Requests) string {
	var out strings.Builder
	for _, client := range r.Clients {
		writeCounts(&out, "RBAC refused "+term.Safe(client.User), "", client.Refused)
	}
	return out.String()
}

// Requests is the whole report.
func Requests(r controls.Requests) string {
	var sections []string
	for _, client := range r.Clients {
		var out strings.Builder
		fmt.Fprintf(&out, "%s made %s.\n", term.Safe(client.User), term.Count(client.Requests, "request"))
		writeCounts(&out, "Refused by RBAC", "", client.Refused)
		writeCounts(&out, "Writes that changed nothing", "", client.Unchanged)
		writeCounts(&out, "Conflicts", "", client.Conflicts)
		writeCounts(&out, "Hot loops", " in a second", client.HotLoops)
		if len(client.UnusedRules) > 0 {
			out.WriteString("Granted, but never used:\n")
		}
		for _, rule := range client.UnusedRules {
			fmt.Fprintf(&out, "- %s\n", term.Safe(rule.String()+", by "+spoken(rule.Role)))
		}
		sections = append(sections, out.String())
	}
	if len(sections) == 0 {
		return "No client has made a request.\n"
	}
	return strings.Join(sections, "\n")
}
