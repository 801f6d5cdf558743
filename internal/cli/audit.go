package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/analysis/audit"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/term"
)

func newAudit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Find broken and dangerous ownership, and leftovers",
		Long: `Find dangling and invalid owner references, ownership cycles, overlapping selectors, stuck deletions,
data that would be deleted along with a short-lived owner, and volumes and objects that are left over.
It changes nothing.`,
		Example: `  kinship audit -A
  kinship audit -A --baseline known.yaml --fail-on warning
  kinship audit --from support-bundle.tar.gz
  helm template ./chart | kinship audit --from - --fail-on warning`,
		Args: noArguments,
	}
	src, output := addSource(cmd), addFormat(cmd)
	failOn := cmd.Flags().String("fail-on", "", "exit with status 1 on a finding of this `SEVERITY` or worse: info, warning or error")
	stuckAfter := cmd.Flags().Duration("stuck-after", audit.DefaultStuckAfter, "report deletions that are overdue by at least this long")
	expand, baseline := addExpand(cmd), addBaseline(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		threshold := audit.Severity(*failOn)
		if threshold != "" && !slices.Contains(audit.Severities, threshold) {
			return fmt.Errorf("--fail-on %q: choose from info, warning, error", *failOn)
		}
		if err := baseline.load(cmd); err != nil {
			return err
		}
		snap, err := src.load(cmd, snapshot.Needs{Bodies: audit.NeedsBody, Releases: true})
		if err != nil {
			return err
		}
		report, err := baseline.apply(cmd, audit.Run(snap, audit.Options{Namespace: src.namespace, StuckAfter: *stuckAfter}))
		if err != nil {
			return err
		}
		if output.name == "json" {
			err = term.JSON(cmd.OutOrStdout(), report)
		} else {
			err = printAudit(cmd.OutOrStdout(), report, src.namespace, *expand)
		}
		if err == nil && threshold != "" && len(report.Findings) > 0 && report.Findings[0].Severity.AtLeast(threshold) {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

const findingsShown = 8

var (
	severityStyles = map[audit.Severity]term.Style{audit.Error: term.Red, audit.Warning: term.Yellow, audit.Info: term.Cyan}
	severityNouns  = map[audit.Severity]string{audit.Error: "error", audit.Warning: "warning", audit.Info: "note"}
)

func printAudit(w io.Writer, report audit.Report, namespace string, expand bool) error {
	p := term.NewPrinter(w)
	counts := map[audit.Severity]int{}
	for rest := report.Findings; len(rest) > 0; {
		var alike []audit.Finding
		alike, rest = cutRun(rest, audit.Finding.Like)
		printFindings(p, alike, expand)
		counts[alike[0].Severity] += len(alike)
	}
	printStale(p, report.Stale, expand)
	scope := "in all namespaces"
	if namespace != "" {
		scope = "in namespace " + namespace + " (-A for all)"
	}
	tally := term.Green.Text("no findings")
	if len(report.Findings) > 0 {
		tally = nil
		for _, severity := range slices.Backward(audit.Severities) {
			if count := counts[severity]; count > 0 {
				tally = term.Join(", ", tally, severityStyles[severity].Text(term.Count(count, severityNouns[severity])))
			}
		}
	}
	if report.Silenced > 0 {
		tally = append(tally, term.Dim.Textf("; %d known", report.Silenced)...)
	}
	p.Line(term.Plain.Textf("Examined %s %s: ", term.Count(report.Examined, "object"), scope), tally, term.Plain.Text("."))
	if report.Partial {
		p.Paragraph(nil, term.Dim.Text("The dump may be partial, so an owner that it lacks is unknown, not missing, "+
			"and unused PVCs and releases that have gone are not reported. If it omits nothing, add --complete."))
	}
	return p.Flush()
}

// printFindings prints a group of findings that share their code, severity and advice.
func printFindings(p *term.Printer, group []audit.Finding, expand bool) {
	first, shown := group[0], group
	if !expand && len(group) > findingsShown+1 {
		shown = group[:findingsShown]
	}
	p.Line(severityStyles[first.Severity].Bolder().Textf("%s  %s", first.Severity, first.Code))
	for _, finding := range shown {
		p.Line(term.Bold.Text("  " + finding.Object))
		p.Paragraph(term.Plain.Text("    "), term.Plain.Text(finding.Reason))
	}
	if more := len(group) - len(shown); more > 0 {
		p.Line(term.Dim.Textf("  … and %d more (--expand lists them)", more))
	}
	p.Paragraph(term.Green.Text("  → "), term.Plain.Text(first.Advice))
	p.Line()
}
