// BusyBox's wget names no signature algorithm, which in TLS 1.2 means SHA-1. It reaches kube-apiserver 1.34 from a Pod, so it must
// reach ours. Go has no such setting for one server.
//go:debug tlssha1=1

// Kinship runs a Kubernetes control plane that starts in milliseconds. See `kinship help`.
package main

import (
	"os"

	_ "kinship.dev/kinship/cmd/kinship/internal/headroom"
	"kinship.dev/kinship/internal/cli"
)

func main() { os.Exit(cli.Main()) }
