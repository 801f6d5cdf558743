package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/quiet"
	"kinship.dev/kinship/internal/web"
)

const anyLoopbackPort = "127.0.0.1:0"

func newUI() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a web UI with the ownership graph, plans, causes and a timeline",
		Long:  "Serve the web UI for a cluster or a dump, on loopback, until interrupted. It changes nothing.",
		Example: `  kinship ui
  kinship ui --context staging -n shop
  kinship ui --from must-gather.tar.gz`,
		Args: noArguments,
	}
	src, listen := addSource(cmd), addUIAddress(cmd, "listen")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		server, err := web.Listen(*listen)
		if err != nil {
			return err
		}
		defer server.Close()
		source, err := src.forUI(cmd)
		if err != nil {
			return err
		}
		defer source.Stop()
		ctx, stop := untilInterrupted(cmd)
		defer stop()
		if err := announceUI(cmd, server, nil); err != nil {
			return err
		}
		return server.Show(ctx, source)
	}
	return cmd
}

func addUIAddress(cmd *cobra.Command, flag string) *string {
	return cmd.Flags().String(flag, anyLoopbackPort, "serve the web UI on the loopback address `ADDR`; port 0 picks a free port")
}

// uiFlags are the flags with which up and run also serve the web UI.
type uiFlags struct {
	cmd     *cobra.Command
	on      *bool
	address *string
}

func addUIFlags(cmd *cobra.Command) uiFlags {
	return uiFlags{cmd, cmd.Flags().Bool("ui", false, "also serve the web UI, as kinship ui does"), addUIAddress(cmd, "ui-listen")}
}

func (f uiFlags) wanted() bool { return *f.on || f.cmd.Flags().Changed("ui-listen") }

func (s *session) followForUI(ctx context.Context) (*web.Source, error) {
	return web.Follow(quiet.Context(context.WithoutCancel(ctx)), s.Config(), web.Options{
		Title: s.Config().Host, Namespace: metav1.NamespaceDefault, KubectlFlags: []string{"--kubeconfig", s.kubeconfig.path},
	})
}

// whileShowing serves the web UI, if there is one, until work returns. It leaves standard output to the work.
func (s *session) whileShowing(cmd *cobra.Command, ui *web.Server, work func() error) error {
	if ui == nil {
		return work()
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(cmd.Context()))
	defer stop()
	source, err := s.followForUI(ctx)
	if err != nil {
		return err
	}
	defer source.Stop()
	cmd.PrintErrf("Until the command ends, the page is at\n\n  %s\n\n", ui.URL(nil))
	shown := make(chan error)
	go func() { shown <- ui.Show(ctx, source) }()
	err = work()
	stop()
	return errors.Join(err, <-shown)
}

func announceUI(cmd *cobra.Command, server *web.Server, view url.Values) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "The page is at\n\n  %s\n\nPress Ctrl-C to stop.\n", server.URL(view))
	return err
}

// forUI reads the dump, or begins to watch the cluster.
func (src *source) forUI(cmd *cobra.Command) (*web.Source, error) {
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
	// The UI may stay open for hours, and the commands that it suggests must not follow a later "kubectl config use-context".
	options.Title = cmp.Or(src.connection.pinContext(), config.Host)
	options.Namespace, options.KubectlFlags = own, src.connection.kubectlFlags()
	return web.Follow(quiet.Context(cmd.Context()), config, options)
}
