package cli

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/atomicfile"
	"kinship.dev/kinship/internal/snapshot"
	"kinship.dev/kinship/internal/snapshot/dump"
	"kinship.dev/kinship/internal/term"
)

func newSnapshot() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot -o FILE",
		Short: "Save a cluster's objects as a dump",
		Long: `Save a cluster's objects as one List, with a record of what could not be listed.
The other commands read it with --from, and kubectl with -f.

Every namespace is saved, unless -n names one. Secrets' values are left out.`,
		Example: `  kinship snapshot -o cluster.yaml
  kinship snapshot -n shop -o shop.json.gz
  kinship snapshot --from support-bundle.tar.gz -o cluster.yaml`,
		Args: noArguments,
	}
	src := addSource(cmd)
	src.keep.Applied = true
	path := cmd.Flags().StringP("output", "o", "", "write to `FILE`: JSON if it ends in .json, else YAML; compressed if .gz follows; - is standard output")
	cmd.Flags().BoolVar(&src.keep.Secrets, "include-secrets", false, "keep the values of Secrets")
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
		snap, err := src.load(cmd, snapshot.Needs{Bodies: func(*snapshot.Kind) bool { return true }, OneNamespace: narrow})
		if err != nil {
			return err
		}
		if *path == "-" {
			err = dump.WriteYAML(cmd.OutOrStdout(), snap)
		} else {
			err = atomicfile.Stream(*path, func(w io.Writer) error { return writeSnapshot(w, *path, snap) })
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", *path, err)
		}
		return reportSnapshot(cmd.ErrOrStderr(), snap, src.keep)
	}
	return cmd
}

// writeSnapshot writes in the form that a file's name asks for.
func writeSnapshot(w io.Writer, name string, snap *snapshot.Snapshot) error {
	if plain, compressed := strings.CutSuffix(name, ".gz"); compressed {
		zipped := gzip.NewWriter(w)
		return errors.Join(writeSnapshot(zipped, plain, snap), zipped.Close())
	}
	if strings.HasSuffix(name, ".json") {
		return dump.WriteJSON(w, snap)
	}
	return dump.WriteYAML(w, snap)
}

func reportSnapshot(w io.Writer, snap *snapshot.Snapshot, keep snapshot.Keep) error {
	p := term.NewPrinter(w)
	secrets := ""
	if len(snap.OfKind(snapshot.Secret)) > 0 && !keep.Secrets {
		secrets = ", without the values of Secrets"
	}
	p.Line(term.Plain.Textf("Saved %s%s.", term.Count(len(snap.Objects()), "object"), secrets))
	for _, sentence := range snap.DescribeGaps() {
		p.Paragraph(term.Yellow.Text("not seen: "), term.Plain.Text(sentence))
	}
	return p.Flush()
}
