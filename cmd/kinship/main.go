// Kinship runs a Kubernetes control plane that starts in milliseconds. See `kinship help`.
package main

import (
	"os"

	"kinship.dev/kinship/internal/cli"
)

func main() { os.Exit(cli.Main()) }
