package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// stopSignals returns the signals that ask the program to stop. Under nohup SIGHUP is not one: it stays ignored, for children too.
// SIGINT is one even if it is ignored, as it is for every background job of a script.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

func untilInterrupted(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), stopSignals()...)
}

// surviveBrokenPipes makes a write to a closed standard output or error fail. By default it kills the program, with no clean-up.
func surviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
