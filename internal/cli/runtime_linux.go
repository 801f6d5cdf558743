package cli

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"kinship.dev/kinship/internal/kubelet/process"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

// keeperNamed returns what the program does when the runtime has started it again under that name, or nil.
func keeperNamed(program string) func(args []string) error {
	if program == sandbox.KeeperName {
		return func(args []string) error { return sandbox.Keep(args) }
	}
	return nil
}

func openProcesses(imageFlags []string, folder, kubeconfig string, log *slog.Logger) (processes, error) {
	images, err := process.ParseImages(imageFlags)
	if err != nil {
		return nil, fmt.Errorf("--image: %w", err)
	}
	for _, private := range []string{kubeconfig, folder, os.TempDir()} {
		if path, err := filepath.Abs(private); err == nil && private != "" && sandbox.Exposes(path) {
			return nil, fmt.Errorf("--runtime process: every Pod could read %s, which is among the host's programs: "+
				"keep --kubeconfig, --data-dir and $TMPDIR elsewhere", path)
		}
	}
	runtime, err := process.Open(process.Config{Images: images, Folder: folder, Log: log})
	if err != nil {
		return nil, fmt.Errorf("--runtime process: %w", err)
	}
	return runtime, nil
}
