package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/controlplane/controls"
)

// controlled is a connection to a running Kinship.
type controlled struct {
	api rest.Interface
	// config and namespace are those of the kubeconfig's context, unless a flag overrides them.
	config    *rest.Config
	namespace string
}

// control completes a command that acts on a running Kinship.
func control(cmd *cobra.Command, namespaced bool, run func(context.Context, controlled, []string) error) *cobra.Command {
	var target connection
	target.addFlags(cmd.Flags())
	cmd.Flags().Lookup("namespace").Hidden = !namespaced
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, err := openControlled(cmd.Context(), &target)
		if err != nil {
			return err
		}
		return run(cmd.Context(), cluster, args)
	}
	return cmd
}

// openControlled first reads the version, so that nothing is posted to a cluster that is not Kinship.
func openControlled(ctx context.Context, target *connection) (c controlled, err error) {
	if c.config, c.namespace, err = target.open(); err != nil {
		return c, err
	}
	c.config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	if c.api, err = rest.UnversionedRESTClientFor(c.config); err != nil {
		return c, err
	}
	var served version.Info
	if err := receive(ctx, c.api.Get().AbsPath("/version"), &served); err != nil {
		return c, fmt.Errorf("read the version of the cluster at %s: %w", c.config.Host, err)
	}
	if !strings.Contains(served.GitVersion, "+kinship") {
		return c, fmt.Errorf("the cluster at %s is not Kinship, but Kubernetes %s", c.config.Host, served.GitVersion)
	}
	return c, nil
}

func receive[Response any](ctx context.Context, request *rest.Request, into *Response) error {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw() // Its error is the one above.
	return json.Unmarshal(body, into)
}

// post sends a control's request, and decodes the response.
func post[Request, Response any](ctx context.Context, c controlled, route string, body Request, into *Response) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return receive(ctx, c.api.Post().AbsPath(controls.Prefix, route).SetHeader("Content-Type", "application/json").Body(text), into)
}

func oneArgument(usage string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New(usage)
		}
		return nil
	}
}

func newSettle() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "settle",
		Short: "Wait until the controllers have nothing left to do",
		Long: "Wait until the controllers of the Kinship that KUBECONFIG names have reacted to every write and to the current time.\n" +
			"With --client, also wait until that user has gone quiet. The server cannot see a client's timers or queues.",
		Example: `  kinship settle
  kinship settle --client system:serviceaccount:system:controller-manager`,
		Args: noArguments,
	}
	var request controls.Settle
	flags := cmd.Flags()
	flags.StringVar(&request.Client, "client", "", "also wait for the client with the user name `USER`, or * for all")
	flags.DurationVar(&request.QuietFor.Duration, "quiet-for", controls.DefaultQuietFor, "how long the client must be quiet")
	flags.DurationVar(&request.Timeout.Duration, "timeout", controls.DefaultSettleTimeout, "how long to wait")
	return control(cmd, false, func(ctx context.Context, c controlled, _ []string) error {
		return post(ctx, c, "settle", request, &struct{}{})
	})
}

func newClock() *cobra.Command {
	cmd := &cobra.Command{Use: "clock", Short: "Print the time on the cluster's clock", Args: noArguments}
	return control(cmd, false, func(ctx context.Context, c controlled, _ []string) error {
		var clock controls.Clock
		if err := receive(ctx, c.api.Get().AbsPath(controls.Prefix, "clock"), &clock); err != nil {
			return err
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), clock.Now.Format(time.RFC3339))
		return err
	})
}

func newAdvance() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "advance DURATION",
		Short:   "Put the cluster's clock forward",
		Long:    "Put the cluster's clock forward, settling at each of the controllers' timers on the way. No client's clock moves.",
		Example: "  kinship advance 1h30m",
		Args:    oneArgument("give one duration, as in: kinship advance 5m"),
	}
	return control(cmd, false, func(ctx context.Context, c controlled, args []string) error {
		by, err := time.ParseDuration(args[0])
		if err != nil {
			return fmt.Errorf("%q is not a duration such as 90s, 5m or 48h", args[0])
		}
		return post(ctx, c, "clock/advance", controls.Advance{Duration: metav1.Duration{Duration: by}}, &struct{}{})
	})
}

func newScript() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "script [NAME=VALUE...]",
		Short: "Script how simulated Pods behave, future ones too",
		Long: "Give the selected Pods, and those created later, these kinship.dev/ annotations instead of their own. With no selector, it\n" +
			"selects every Pod in every namespace. The latest script that selects a Pod wins, and an empty one restores the default.",
		Example: `  kinship script --image blog:2 exit-code=1 run-time=0s
  kinship script -l job-name=backup run-time=1h`,
	}
	request := controls.ScriptPods{Script: map[string]string{}}
	flags := cmd.Flags()
	flags.StringVar(&request.Pods.Image, "image", "", "select the Pods that have a container with the image `IMAGE`")
	flags.StringVarP(&request.Pods.Labels, "selector", "l", "", "select Pods by the label selector `SELECTOR`")
	flags.StringVar(&request.Pods.Name, "pod", "", "select the Pod `NAME`")
	return control(cmd, true, func(ctx context.Context, c controlled, args []string) error {
		for _, setting := range args {
			name, value, ok := strings.Cut(setting, "=")
			if !ok {
				return fmt.Errorf("%q is not NAME=VALUE, such as exit-code=1", setting)
			}
			request.Script[name] = value
		}
		if flags.Changed("namespace") {
			request.Pods.Namespace = c.namespace
		}
		return post(ctx, c, "pod-scripts", request, &struct{}{})
	})
}

func newNodeControl(action, short string) *cobra.Command {
	cmd := &cobra.Command{Use: action + "-node NAME", Short: short, Args: oneArgument("name one node, such as node-1")}
	return control(cmd, false, func(ctx context.Context, c controlled, args []string) error {
		name := strings.TrimPrefix(args[0], "node/")
		if problems := rest.IsValidPathSegmentName(name); len(problems) > 0 {
			return fmt.Errorf("the node's name %q %s", name, problems[0])
		}
		return post(ctx, c, "nodes/"+name+"/"+action, struct{}{}, &struct{}{})
	})
}
