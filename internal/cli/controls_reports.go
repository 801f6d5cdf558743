package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/base/shell"
	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/controlplane/controls"
	"kinship.dev/kinship/internal/controlplane/controls/text"
)

func newLeaks() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "leaks TYPE/NAME",
		Short: "Check that a deleted owner has left nothing behind",
		Long: "Wait until an owner that is terminating or gone, all that it owned, and every object created after it have gone.\n" +
			"Otherwise name what is left, and exit with status 1. It deletes nothing.",
		Example: `  kubectl delete site/blog --wait=false && kinship leaks site/blog
  kinship leaks site/blog --except 'PersistentVolumeClaim/default/*'`,
	}
	var request controls.CheckLeaks
	output := addFormat(cmd)
	cmd.Flags().StringArrayVar(&request.Except, "except", nil, "let the objects that match `KIND/NAMESPACE/NAME` stay; * is a wildcard")
	cmd.Flags().DurationVar(&request.Timeout.Duration, "timeout", controls.DefaultLeakTimeout, "how long to wait for objects to go")
	return control(cmd, true, func(ctx context.Context, c controlled, args []string) error {
		target := strings.Split(strings.Join(args, "/"), "/")
		if len(target) != 2 {
			return errors.New("name one owner, as in: kinship leaks deployment/web")
		}
		request.Type, request.Name, request.Namespace = target[0], target[1], c.namespace
		request.Timeout.Duration = max(request.Timeout.Duration, 1) // Zero would mean the default.
		var found controls.Leaks
		err := post(ctx, c, "leaks", request, &found)
		switch {
		case err != nil:
		case output.name == "json":
			err = term.JSON(cmd.OutOrStdout(), found)
		case found.Passed():
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "Nothing is left.")
		default:
			message := text.Leaks(found, request.Timeout.Truncate(time.Microsecond))
			if example := text.Exception(found); example != "" {
				message += "If something is meant to stay, name it: " + term.Safe(shell.Line("--except", example)) + "\n"
			}
			_, err = io.WriteString(cmd.OutOrStdout(), message)
		}
		if err == nil && !found.Passed() {
			return exitStatus(1)
		}
		return err
	})
}

func newRequests() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "requests",
		Short: "Report what each client has requested",
		Long: "For each user that has made a request: what RBAC refused, the granted rules that were never used, writes that changed\n" +
			"nothing, conflicts, and hot loops.",
		Args: noArguments,
	}
	output := addFormat(cmd)
	user := cmd.Flags().String("client", "", "report only on the user name `USER`")
	refusedOnly := cmd.Flags().Bool("refused", false, "print only what RBAC refused")
	return control(cmd, false, func(ctx context.Context, c controlled, _ []string) error {
		var report controls.Requests
		if err := receive(ctx, c.api.Get().AbsPath(controls.Prefix, "requests").Param("client", *user), &report); err != nil {
			return err
		}
		if output.name == "json" {
			return term.JSON(cmd.OutOrStdout(), report)
		}
		message := text.Requests(report)
		if *refusedOnly {
			message = text.Refusals(report)
		}
		_, err := io.WriteString(cmd.OutOrStdout(), message)
		return err
	})
}
