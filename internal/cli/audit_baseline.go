package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/analysis/audit"
	"kinship.dev/kinship/internal/base/term"
)

// baselineFlags are audit's --baseline and --write-baseline.
type baselineFlags struct {
	read, write string
	// known is nil if there is no baseline yet.
	known *audit.Baseline
}

func addBaseline(cmd *cobra.Command) *baselineFlags {
	b := &baselineFlags{}
	cmd.Flags().StringVar(&b.read, "baseline", "", "leave out the known findings that `FILE` lists")
	cmd.Flags().StringVar(&b.write, "write-baseline", "", "record the findings in `FILE` as known")
	return b
}

// load reads the file before the audit runs. One that is to be written must be a baseline, empty or absent.
func (b *baselineFlags) load(cmd *cobra.Command) error {
	reads, writes := cmd.Flags().Changed("baseline"), cmd.Flags().Changed("write-baseline")
	flag, path := "--baseline", b.read
	switch {
	case reads && writes:
		return errors.New("give --baseline or --write-baseline, not both")
	case writes:
		flag, path = "--write-baseline", b.write
	case !reads:
		return nil
	}
	if path == "" || path == "-" {
		return fmt.Errorf("%s needs the name of a file", flag)
	}
	if info, err := os.Stat(path); writes && (errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() && info.Size() == 0) {
		return nil
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s %s: there is no such file; --write-baseline creates one", flag, path)
	}
	if err == nil {
		b.known, err = audit.ParseBaseline(text)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", flag, path, err)
	}
	return nil
}

// apply writes the baseline if that was asked for, and returns the report without what the baseline lists.
func (b *baselineFlags) apply(cmd *cobra.Command, report audit.Report) (audit.Report, error) {
	if b.write != "" {
		b.known = b.known.Update(report)
		text, err := b.known.YAML()
		if err == nil {
			err = writeOutput(cmd, b.write, func(w io.Writer) error {
				_, err := w.Write(text)
				return err
			})
		}
		if err != nil {
			return report, fmt.Errorf("--write-baseline: %w", err)
		}
		cmd.PrintErrln(term.Safe("Recorded " + term.Count(len(b.known.Findings), "known finding") + " in " + b.write + "."))
	}
	if b.known == nil {
		return report, nil
	}
	return b.known.Silence(report), nil
}

func printStale(p *term.Printer, stale []audit.Known, expand bool) {
	if len(stale) == 0 {
		return
	}
	p.Line(term.Cyan.Bolder().Text("In the baseline, but no longer found"))
	for i, entry := range stale {
		if i == findingsShown && !expand {
			p.Line(term.Dim.Textf("  … and %d more (--expand lists them)", len(stale)-i))
			break
		}
		p.Line(term.Plain.Textf("  %s  %s", entry.Code, entry.Object))
	}
	p.Paragraph(term.Green.Text("  → "), term.Plain.Text("Remove these entries, or they will hide the findings if they come back."))
	p.Line()
}
