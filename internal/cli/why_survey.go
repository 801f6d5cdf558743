package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/analysis/render"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/why"
	"kinship.dev/kinship/internal/base/term"
)

// whyFailOn is the value of why's --fail-on.
type whyFailOn []string

func (f whyFailOn) validate() error {
	for _, word := range f {
		if word != "stuck" && word != "broken" {
			return fmt.Errorf("--fail-on %q: choose from stuck, broken", word)
		}
	}
	return nil
}

// status returns the command's error once its answer has been printed.
func (f whyFailOn) status(printing error, stuck, broken bool) error {
	if printing == nil && (stuck && slices.Contains(f, "stuck") || broken && slices.Contains(f, "broken")) {
		return exitStatus(1)
	}
	return printing
}

// printSurvey answers why with no target.
func printSurvey(cmd *cobra.Command, snap *snapshot.Snapshot, src *source, asJSON, expand bool, failOn whyFailOn) error {
	survey := why.SurveyOf(snap, src.namespace, why.Options{Flags: src.connection.kubectlFlags()})
	// A mistyped namespace must not pass for a healthy one.
	if src.namespace != "" && survey.Examined == 0 && (snap.Partial() || snap.Sees(snapshot.Namespace, "")) {
		return fmt.Errorf("found no namespace %q, and no object in it", src.namespace)
	}
	stuck, broken := survey.Count()
	if asJSON {
		return failOn.status(term.JSON(cmd.OutOrStdout(), survey), stuck > 0, broken > 0)
	}
	return failOn.status(render.Survey(cmd.OutOrStdout(), survey, expand), stuck > 0, broken > 0)
}
