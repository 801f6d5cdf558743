package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/controlplane/controls"
)

func newFault() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fault",
		Short: "Inject one of explore's faults into a client's requests",
		Example: `  id=$(kinship fault arm --client system:serviceaccount:system:manager lost-reply verb=create resource=jobs)
  kinship fault wait $id
  kinship fault clear $id`,
	}
	cmd.AddCommand(newFaultArm(), newFaultWait(), newFaultClear(), newFaultList())
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return cmd
}

func newFaultArm() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "arm --client USER FAULT [NAME=VALUE...]",
		Short: "Arm a fault, and print its ID",
		Long: "Arm crash, lost-reply, error, lag, skip or rewind for one client. The settings verb, event, resource, namespace, name and nth\n" +
			"say when it fires. status=409 makes an error a conflict, and resourceVersion is the state that rewind serves.",
	}
	client := cmd.Flags().String("client", "", "aim it at the client with the user name `USER`")
	return control(cmd, false, func(ctx context.Context, c controlled, args []string) error {
		var armed controls.Fault
		if err := post(ctx, c, "faults", controls.ArmFault{Client: *client, Fault: strings.Join(args, " ")}, &armed); err != nil {
			return err
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), armed.ID)
		return err
	})
}

func oneFaultID(_ *cobra.Command, args []string) error {
	if len(args) == 1 {
		if _, err := strconv.Atoi(args[0]); err == nil {
			return nil
		}
	}
	return errors.New("give the one number that `kinship fault arm` printed")
}

func newFaultWait() *cobra.Command {
	cmd := &cobra.Command{Use: "wait ID", Short: "Wait until a fault has fired", Args: oneFaultID}
	var request controls.AwaitFault
	cmd.Flags().DurationVar(&request.Timeout.Duration, "timeout", controls.DefaultFaultTimeout, "how long to wait")
	return control(cmd, false, func(ctx context.Context, c controlled, args []string) error {
		return post(ctx, c, "faults/"+args[0]+"/await", request, &struct{}{})
	})
}

func newFaultClear() *cobra.Command {
	cmd := &cobra.Command{Use: "clear ID", Short: "End a fault: serve a crashed client again, or release its watches", Args: oneFaultID}
	return control(cmd, false, func(ctx context.Context, c controlled, args []string) error {
		return receive(ctx, c.api.Delete().AbsPath(controls.Prefix, "faults", args[0]), &struct{}{})
	})
}

func newFaultList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the faults that are not cleared", Args: noArguments}
	return control(cmd, false, func(ctx context.Context, c controlled, _ []string) error {
		var list controls.Faults
		if err := receive(ctx, c.api.Get().AbsPath(controls.Prefix, "faults"), &list); err != nil {
			return err
		}
		text := term.Plain.Text
		rows := [][]term.Text{{text("ID"), text("STATE"), text("CLIENT"), text("FAULT")}}
		for _, fault := range list.Faults {
			state := "armed"
			if fault.Fired {
				state = "fired"
			}
			rows = append(rows, []term.Text{text(strconv.Itoa(fault.ID)), text(state), text(fault.Client), text(fault.Fault)})
		}
		out := term.NewPrinter(cmd.OutOrStdout())
		out.Table(0, rows)
		return out.Flush()
	})
}
