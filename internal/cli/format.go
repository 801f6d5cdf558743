package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// format is the value of -o.
type format struct {
	name    string
	choices []string
}

// addExpand gives a command --expand.
func addExpand(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("expand", false, "list every object, instead of summarizing long lists")
}

// addFormat gives a command -o, with the choices "text", "json" and any others.
func addFormat(cmd *cobra.Command, others ...string) *format {
	f := &format{name: "text", choices: append([]string{"text", "json"}, others...)}
	cmd.Flags().VarP(f, "output", "o", "output format: "+strings.Join(f.choices, ", "))
	return f
}

func (f *format) String() string { return f.name }
func (f *format) Type() string   { return "FORMAT" }

func (f *format) Set(name string) error {
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("choose from %s", strings.Join(f.choices, ", "))
	}
	f.name = name
	return nil
}
