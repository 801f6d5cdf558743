package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/quiet"
	"kinship.dev/kinship/internal/web"
)

const anyLoopbackPort = "127.0.0.1:0"

func newUI() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a page that draws ownership, plans, causes and a timeline",
		Long:  "Serve a web page for a cluster or a dump on loopback, until interrupted. It only reads.",
		Example: `  kinship ui
  kinship ui --context staging -n shop
  kinship ui --from must-gather.tar.gz`,
		Args: noArguments,
	}
	src, listen := addSource(cmd), addPageAddress(cmd, "listen")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		server, err := web.Listen(*listen)
		if err != nil {
			return err
		}
		defer server.Close()
		source, err := src.forPage(cmd)
		if err != nil {
			return err
		}
		defer source.Stop()
		ctx, stop := untilInterrupted(cmd)
		defer stop()
		if err := announcePage(cmd, server, nil); err != nil {
			return err
		}
		return server.Show(ctx, source)
	}
	return cmd
}

func addPageAddress(cmd *cobra.Command, flag string) *string {
	return cmd.Flags().String(flag, anyLoopbackPort, "serve the page on the loopback address `ADDR`; port 0 takes a free one")
}

func announcePage(cmd *cobra.Command, server *web.Server, view url.Values) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "The page is at\n\n  %s\n\nPress Ctrl-C to stop.\n", server.URL(view))
	return err
}

// forPage reads the dump, or begins to watch the cluster.
func (src *source) forPage(cmd *cobra.Command) (*web.Source, error) {
	options := web.Options{Insist: src.connection.namespace() != "", All: src.allNamespaces, KubectlFlags: src.connection.kubectlFlags()}
	if len(src.from) > 0 {
		snap, err := src.load(cmd, snapshot.Needs{})
		if err != nil {
			return nil, err
		}
		options.Title, options.Namespace = strings.Join(src.from, ", "), src.namespace
		return web.Dump(snap, options), nil
	}
	config, own, err := src.connect()
	if err != nil {
		return nil, err
	}
	// The page may be open for hours, and its commands must not follow the user to another context.
	options.Title = cmp.Or(src.connection.pinContext(), config.Host)
	options.Namespace, options.KubectlFlags = own, src.connection.kubectlFlags()
	return web.Follow(quiet.Context(cmd.Context()), config, options)
}
