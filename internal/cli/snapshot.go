package cli

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/internal/base/term"
)

func newSnapshot() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot -o FILE",
		Short: "Save a cluster's objects as a dump",
		Long: `Save a cluster's objects as one List, with a record of what could not be listed.
The other commands read it with --from. Every namespace is saved, unless -n names one.

Only the values that those commands need are kept: names, labels, images, statuses and
the like. Secrets, ConfigMaps, env, args, annotations and custom resources lose theirs,
and no cluster accepts the objects. --include-secrets keeps every value.`,
		Example: `  kinship snapshot -o cluster.yaml
  kinship snapshot -n shop -o shop.json.gz
  kinship snapshot --from support-bundle.tar.gz -o cluster.yaml`,
		Args: noArguments,
	}
	src := addSource(cmd)
	src.keep = snapshot.Keep{Applied: true, Secrets: true} // The writer leaves values out.
	path := cmd.Flags().StringP("output", "o", "",
		"write to `FILE`, or - for stdout; JSON if the name ends in .json, else YAML; add .gz to compress")
	includeSecrets := cmd.Flags().Bool("include-secrets", false, "keep every value, in Secrets and all other objects")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		narrow := src.connection.namespace() != "" && !src.allNamespaces
		switch {
		case *path == "":
			return errors.New("name the file to write with -o FILE")
		case *path == "json", *path == "yaml":
			return fmt.Errorf("-o names a file here: write -o cluster.%s, or -o - for standard output", *path)
		case narrow && len(src.from) > 0:
			return errors.New("a dump is saved whole: leave out -n")
		}
		if err := src.checkOutput(*path); err != nil {
			return err
		}
		snap, err := src.load(cmd, snapshot.Needs{Bodies: func(*snapshot.Kind) bool { return true }, OneNamespace: narrow})
		if err != nil {
			return err
		}
		values := dump.Redacted
		if *includeSecrets {
			values = dump.AllValues
		}
		if *path == "-" {
			err = dump.WriteYAML(cmd.OutOrStdout(), snap, values)
		} else {
			err = writeOutput(cmd, *path, func(w io.Writer) error { return writeSnapshot(w, *path, snap, values) })
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", *path, err)
		}
		return reportSnapshot(cmd.ErrOrStderr(), snap, values)
	}
	return cmd
}

// writeSnapshot chooses the format by the file name's extension.
func writeSnapshot(w io.Writer, name string, snap *snapshot.Snapshot, values dump.Values) error {
	if plain, compressed := strings.CutSuffix(name, ".gz"); compressed {
		zipped := gzip.NewWriter(w)
		return errors.Join(writeSnapshot(zipped, plain, snap, values), zipped.Close())
	}
	if strings.HasSuffix(name, ".json") {
		return dump.WriteJSON(w, snap, values)
	}
	return dump.WriteYAML(w, snap, values)
}

func reportSnapshot(w io.Writer, snap *snapshot.Snapshot, values dump.Values) error {
	p := term.NewPrinter(w)
	how := ", with every value, passwords included"
	if values == dump.Redacted {
		how = ", without the values of Secrets, ConfigMaps, env, args, annotations or custom resources"
	} else if slices.ContainsFunc(snap.Objects(), func(obj *snapshot.Object) bool { return obj.Redacted }) {
		how = ", with the values that the dump still had"
	}
	p.Line(term.Plain.Textf("Saved %s%s.", term.Count(len(snap.Objects()), "object"), how))
	for _, sentence := range snap.DescribeGaps() {
		p.Paragraph(term.Yellow.Text("not seen: "), term.Plain.Text(sentence))
	}
	return p.Flush()
}
