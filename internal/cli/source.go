package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"kinship.dev/kinship/internal/snapshot"
	"kinship.dev/kinship/internal/snapshot/dump"
	"kinship.dev/kinship/internal/snapshot/live"
	"kinship.dev/kinship/internal/term"
)

var errNoDump = errors.New("--complete describes a dump: name one with --from")

// source is the flags that say which cluster or dump a command reads.
type source struct {
	connection    *genericclioptions.ConfigFlags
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
	src := &source{connection: genericclioptions.NewConfigFlags(false)}
	src.connection.CacheDir = nil // Discovery is always read afresh.
	flags := cmd.Flags()
	connection := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	src.connection.AddFlags(connection)
	// All of kubectl's flags would bury the command's own in its help.
	connection.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	for name, usage := range map[string]string{
		"kubeconfig": "read the cluster that `FILE` describes; kubectl's other connection flags, such as --as, work too",
		"context":    "use the kubeconfig's context `NAME`",
		"namespace":  "answer for the namespace `NAME`",
	} {
		flag := connection.Lookup(name)
		flag.Hidden, flag.Usage = false, usage
	}
	flags.AddFlagSet(connection)
	flags.BoolVarP(&src.allNamespaces, "all-namespaces", "A", false, "answer for every namespace")
	flags.StringArrayVar(&src.from, "from", nil, "read the dump at `PATH`, not a cluster: a file, folder or archive, or - for standard input")
	flags.BoolVar(&src.complete, "complete", false, "the dump omits no owner: one that it lacks does not exist")
	return src
}

// load reads the cluster or the dump. The snapshot may hold more than src.namespace.
func (src *source) load(cmd *cobra.Command, needs snapshot.Needs) (*snapshot.Snapshot, error) {
	if len(src.from) == 0 {
		return src.loadLive(cmd, needs)
	}
	if !src.allNamespaces {
		src.namespace = *src.connection.Namespace
	}
	return dump.Read(src.from, dump.Options{
		Complete: src.complete, Namespace: *src.connection.Namespace, Stdin: cmd.InOrStdin(), Keep: src.keep,
	})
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
	return live.Read(quietly(cmd.Context()), config, live.Options{Needs: needs, Namespace: own, Keep: src.keep, Progress: func(p live.Progress) {
		bar.Show(p.KindsDone, p.Kinds, fmt.Sprintf("%d of %d kinds, %d objects", p.KindsDone, p.Kinds, p.Objects))
	}})
}

// connect returns how to reach the cluster, and the user's own namespace.
func (src *source) connect() (_ *rest.Config, own string, _ error) {
	if src.complete {
		return nil, "", errNoDump
	}
	config, err := src.restConfig()
	if err != nil {
		return nil, "", err
	}
	if own, _, err = src.connection.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	return config, own, nil
}

// quietly keeps client-go from logging what a snapshot records as gaps.
func quietly(ctx context.Context) context.Context { return logr.NewContext(ctx, logr.Discard()) }

// restConfig is kubectl's configuration, without its guess that a cluster listens on localhost:8080.
func (src *source) restConfig() (*rest.Config, error) {
	raw, err := src.connection.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config, err := src.connection.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	named := slices.ContainsFunc(slices.Collect(maps.Values(raw.Clusters)), func(c *clientcmdapi.Cluster) bool { return c.Server == config.Host })
	if config.Host == "http://localhost:8080" && !named && *src.connection.APIServer == "" {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, give --kubeconfig or --context, or name a dump with --from")
	}
	return config, nil
}

// kubectlFlags returns the words, not yet quoted, that take a suggested kubectl command to the same
// cluster as the same user. Credentials are left out.
func (src *source) kubectlFlags() []string {
	var words []string
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, flag, value)
			}
		}
	}
	c := src.connection
	add("--kubeconfig", *c.KubeConfig)
	add("--context", *c.Context)
	add("--cluster", *c.ClusterName)
	add("--user", *c.AuthInfoName)
	add("--server", *c.APIServer)
	add("--as", *c.Impersonate)
	add("--as-group", *c.ImpersonateGroup...)
	return words
}

// format is the value of -o.
type format struct {
	name    string
	choices []string
}

// addFormat gives a command -o, with the choices "text", "json" and any others.
func addFormat(cmd *cobra.Command, others ...string) *format {
	f := &format{name: "text", choices: append([]string{"text", "json"}, others...)}
	cmd.Flags().VarP(f, "output", "o", "print as "+strings.Join(f.choices, ", "))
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
