package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/internal/analysis/snapshot/live"
	"kinship.dev/kinship/internal/base/quiet"
	"kinship.dev/kinship/internal/base/term"
)

var errNoDump = errors.New("--complete describes a dump: name one with --from")

// source holds the flags that say which cluster or dump a command reads.
type source struct {
	connection    connection
	from          []string
	complete      bool
	allNamespaces bool
	keep          snapshot.Keep
	// namespace is what the command is asked about, once load has returned. It is empty for all
	// namespaces: with -A, or for a dump without -n.
	namespace string
}

// addSource gives a command kubectl's connection flags, -n, -A, --from and --complete.
func addSource(cmd *cobra.Command) *source {
	src, flags := &source{}, cmd.Flags()
	src.connection.addFlags(flags)
	flags.BoolVarP(&src.allNamespaces, "all-namespaces", "A", false, "inspect all namespaces")
	flags.StringArrayVar(&src.from, "from", nil, "read the dump at `PATH` instead of a cluster: a file, folder or archive, or - for stdin")
	flags.BoolVar(&src.complete, "complete", false, "treat the dump as complete: an owner that is not in it does not exist")
	return src
}

// load reads the cluster or the dump. The snapshot may hold more than src.namespace.
func (src *source) load(cmd *cobra.Command, needs snapshot.Needs) (*snapshot.Snapshot, error) {
	if len(src.from) == 0 {
		return src.loadLive(cmd, needs)
	}
	if !src.allNamespaces {
		src.namespace = src.connection.namespace()
	}
	return dump.Read(src.from, dump.Options{
		Complete: src.complete, Namespace: src.connection.namespace(), Stdin: cmd.InOrStdin(), Keep: src.keep,
		Unreadable: warnOfUnreadable(cmd),
	})
}

// warnOfUnreadable names each file of a dump that cannot be read on standard error, whatever the output format.
func warnOfUnreadable(cmd *cobra.Command) func(error) {
	return func(err error) { cmd.PrintErrln(term.Safe("kinship: skipped " + err.Error())) }
}

func (src *source) loadLive(cmd *cobra.Command, needs snapshot.Needs) (*snapshot.Snapshot, error) {
	config, own, err := src.connect()
	if err != nil {
		return nil, err
	}
	if src.allNamespaces {
		needs.OneNamespace = false
	} else {
		src.namespace = own
	}
	bar := term.NewProgress(cmd.ErrOrStderr())
	defer bar.Clear()
	showProgress := func(p live.Progress) {
		bar.Show(p.KindsDone, p.Kinds, fmt.Sprintf("%d of %d kinds, %d objects", p.KindsDone, p.Kinds, p.Objects))
	}
	return live.Read(quiet.Context(cmd.Context()), config, live.Options{Needs: needs, Namespace: own, Keep: src.keep, Progress: showProgress})
}

// connect returns how to reach the cluster, and the context's namespace.
func (src *source) connect() (_ *rest.Config, own string, _ error) {
	if src.complete {
		return nil, "", errNoDump
	}
	return src.connection.open()
}
