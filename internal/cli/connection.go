package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// connection holds kubectl's connection flags. cli-runtime provides them too, but it imports kustomize, whose
// plugin loader disables the linker's dead code elimination.
type connection struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func (c *connection) addFlags(to *pflag.FlagSet) {
	flags := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.AuthOverrideFlags.Username, names.AuthOverrideFlags.Password = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	clientcmd.BindOverrideFlags(&c.overrides, flags, names)
	flags.Var((*userExtra)(&c.overrides.AuthInfo.ImpersonateUserExtra), "as-user-extra", "")
	// All of kubectl's flags would bury the command's own in its help.
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "kubeconfig `FILE` to use; kubectl's other connection flags, such as --as, work too")
	for name, usage := range map[string]string{
		"context":   "`NAME` of the kubeconfig context to use",
		"namespace": "`NAME` of the namespace to inspect",
	} {
		flag := flags.Lookup(name)
		flag.Hidden, flag.Usage = false, usage
	}
	to.AddFlagSet(flags)
}

// namespace returns the value of -n.
func (c *connection) namespace() string { return c.overrides.Context.Namespace }

func (c *connection) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.DefaultClientConfig = c.kubeconfig, &clientcmd.DefaultClientConfig
	overrides := c.overrides
	overrides.ClusterDefaults = clientcmd.ClusterDefaults
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides)
}

// open returns the client configuration and the context's namespace. Unlike kubectl, it does not fall back to localhost:8080.
func (c *connection) open() (config *rest.Config, namespace string, err error) {
	loader := c.loader()
	raw, err := loader.RawConfig()
	if err == nil {
		config, err = loader.ClientConfig()
	}
	if err == nil {
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	clusters := slices.Collect(maps.Values(raw.Clusters))
	named := slices.ContainsFunc(clusters, func(c *clientcmdapi.Cluster) bool { return c.Server == config.Host })
	if config.Host == "http://localhost:8080" && !named && c.overrides.ClusterInfo.Server == "" {
		return nil, "", errors.New("no cluster is configured: set KUBECONFIG, give --kubeconfig or --context, or name a dump with --from")
	}
	return config, namespace, nil
}

// pinContext sets --context to the kubeconfig's current context if it was not given, and returns its value.
func (c *connection) pinContext() string {
	if raw, err := c.loader().RawConfig(); err == nil && c.overrides.CurrentContext == "" {
		c.overrides.CurrentContext = raw.CurrentContext
	}
	return c.overrides.CurrentContext
}

// kubectlFlags returns the unquoted flags that point a suggested kubectl command at the same cluster, as the same user.
// Credentials are left out.
func (c *connection) kubectlFlags() []string {
	var words []string
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, flag, value)
			}
		}
	}
	add("--kubeconfig", c.kubeconfig)
	add("--context", c.overrides.CurrentContext)
	add("--cluster", c.overrides.Context.Cluster)
	add("--user", c.overrides.Context.AuthInfo)
	add("--server", c.overrides.ClusterInfo.Server)
	add("--certificate-authority", c.overrides.ClusterInfo.CertificateAuthority)
	add("--tls-server-name", c.overrides.ClusterInfo.TLSServerName)
	if c.overrides.ClusterInfo.InsecureSkipTLSVerify {
		words = append(words, "--insecure-skip-tls-verify")
	}
	add("--as", c.overrides.AuthInfo.Impersonate)
	add("--as-group", c.overrides.AuthInfo.ImpersonateGroups...)
	add("--as-uid", c.overrides.AuthInfo.ImpersonateUID)
	extra := c.overrides.AuthInfo.ImpersonateUserExtra
	for _, key := range slices.Sorted(maps.Keys(extra)) {
		for _, value := range extra[key] {
			add("--as-user-extra", key+"="+value)
		}
	}
	return words
}

// userExtra is the value of --as-user-extra, which client-go does not bind.
type userExtra map[string][]string

func (*userExtra) String() string { return "" }
func (*userExtra) Type() string   { return "stringArray" }

func (u *userExtra) Set(pair string) error {
	key, value, found := strings.Cut(pair, "=")
	if !found || key == "" {
		return errors.New("give it as KEY=VALUE")
	}
	if *u == nil {
		*u = userExtra{}
	}
	(*u)[key] = append((*u)[key], value)
	return nil
}
