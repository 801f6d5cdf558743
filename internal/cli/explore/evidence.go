package explore

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"kinship.dev/kinship/internal/analysis/outcome"
	"kinship.dev/kinship/internal/analysis/render"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/live"
	"kinship.dev/kinship/internal/base/quiet"
	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/controlplane/controls/text"
)

// How much of a program's output is kept.
const (
	outputBytes = 8 << 10
	outputLines = 20
)

// gatherEvidence keeps what the report needs of a harmed run's cluster and programs.
func (r *run) gatherEvidence(ctx context.Context) error {
	if r.harms[0].Object == "" {
		requests, err := r.cluster.Requests(ctx, "")
		if err != nil {
			return err
		}
		r.output = text.Refusals(requests)
		if r.stage.Output == nil {
			r.output = tail("the operator", r.operatorOutput) + tail("the test", r.testOutput) + r.output
		}
	}
	if !r.patient {
		return nil // The run will be repeated.
	}
	// client-go would log what the snapshot records as gaps.
	snap, err := live.Read(quiet.Context(ctx), r.cluster.Config(), live.Options{
		Needs: snapshot.Needs{Bodies: func(*snapshot.Kind) bool { return true }},
	})
	if err != nil {
		return fmt.Errorf("read the cluster after the run: %w", err)
	}
	var shown []*snapshot.Object
	for _, obj := range r.history.objects {
		isHarmed := slices.ContainsFunc(r.harms, func(d outcome.Difference) bool { return d.UID == obj.GetUID() })
		isTheRuns := r.harms[0].Object == "" && !obj.Untouched && !r.Ignore.Skips(obj)
		if present := snap.Get(obj.GetUID()); present != nil && (isHarmed || isTheRuns) {
			shown = append(shown, present)
		}
	}
	if len(shown) > 0 {
		var tree strings.Builder
		new(render.Postmortem).Print(&tree, snap, shown)
		r.tree = tree.String()
	}
	return nil
}

// tail returns the last lines that a program printed, under a heading, and safe for a terminal.
func tail(who string, file *os.File) string {
	size, _ := file.Seek(0, io.SeekEnd) // If this or the read fails, the report only lacks the output.
	end, _ := io.ReadAll(io.NewSectionReader(file, max(size-outputBytes, 0), outputBytes))
	lines := slices.Collect(strings.Lines(string(end)))
	if len(lines) == 0 {
		return ""
	}
	shown := "The last output of " + who + ":\n"
	for _, line := range lines[max(len(lines)-outputLines, 0):] {
		shown += "  " + term.Safe(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")) + "\n"
	}
	return shown
}
