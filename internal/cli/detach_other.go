//go:build !unix

package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func (*clusterFlags) detach(*cobra.Command) error { return errors.New("--detach needs Linux or macOS") }

func stopDetached(*cobra.Command, string) error { return errNotDetached }
