package envtest_test

import (
	"fmt"
	"os"
	"os/exec"
)

// provideAssets lets the suite run with only Go: unless KUBEBUILDER_ASSETS names envtest's binaries, it has
// Kinship stand in for them. Nothing else in the suite knows of Kinship.
func provideAssets() (remove func(), _ error) {
	if os.Getenv("KUBEBUILDER_ASSETS") != "" {
		return func() {}, nil
	}
	dir, err := os.MkdirTemp("", "assets-")
	if err != nil {
		return nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) }
	if output, err := exec.Command("go", "tool", "kinship", "assets", dir).CombinedOutput(); err != nil {
		remove()
		return nil, fmt.Errorf("run go tool kinship assets: %w\n%s", err, output)
	}
	return remove, os.Setenv("KUBEBUILDER_ASSETS", dir)
}
