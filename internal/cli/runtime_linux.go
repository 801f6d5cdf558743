package cli

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"kinship.dev/kinship/internal/kubelet/process"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

// keeperNamed returns the keeper's main function if the runtime has started the program again under that name, or else nil.
func keeperNamed(program string) func(args []string) error {
	if program == sandbox.KeeperName {
		return process.Keep
	}
	return nil
}

func usedImages(runtimeFolder string) bool { return process.UsedImages(runtimeFolder) }

func pruneImages() (folder string, err error) { return process.Prune() }

func openProcesses(flags runtimeFlags, folder, kubeconfig string, log *slog.Logger) (processes, error) {
	programs, err := process.ParsePrograms(flags.images)
	if err != nil {
		return nil, fmt.Errorf("--image: %w", err)
	}
	useImages := flags.name == containerRuntime
	if !useImages {
		if err := checkHidden(kubeconfig, folder, os.TempDir()); err != nil {
			return nil, err
		}
	}
	if err := allowSHA1Handshakes(); err != nil {
		return nil, err
	}
	runtime, err := process.Open(process.Config{
		UseImages: useImages, Programs: programs, Offline: flags.offline, Egress: useImages && !flags.offline, Folder: folder, Log: log,
	})
	if err != nil {
		return nil, fmt.Errorf("--runtime %s: %w", flags.name, err)
	}
	return runtime, nil
}

// allowSHA1Handshakes lets BusyBox's wget reach the API server from a Pod, as it reaches kube-apiserver 1.34. It names no signature
// algorithm, which in TLS 1.2 means SHA-1. Go has this setting only for a whole process. The user's own GODEBUG comes last, and wins.
func allowSHA1Handshakes() error { return os.Setenv("GODEBUG", "tlssha1=1,"+os.Getenv("GODEBUG")) }

// checkHidden refuses a private path that is among the host's programs. Empty paths are skipped.
func checkHidden(paths ...string) error {
	for _, private := range paths {
		if path, err := filepath.Abs(private); err == nil && private != "" && sandbox.Exposes(path) {
			return fmt.Errorf("--runtime process: every Pod could read %s, which is among the host's programs: "+
				"keep --kubeconfig, --data-dir and $TMPDIR elsewhere", path)
		}
	}
	return nil
}
