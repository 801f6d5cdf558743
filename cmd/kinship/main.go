// Kinship runs a Kubernetes control plane that starts in milliseconds. See `kinship help`.
package main

import (
	"os"

	_ "kinship.dev/kinship/cmd/kinship/internal/headroom"
	"kinship.dev/kinship/internal/cli"
)

func main() { os.Exit(cli.Main()) }
