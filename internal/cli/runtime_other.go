//go:build !linux

package cli

import (
	"errors"
	"fmt"
	"log/slog"
)

func keeperNamed(string) func(args []string) error { return nil }

func usedImages(string) bool { return false }

func pruneImages() (folder string, err error) { return "", errors.New("only Linux has an image cache") }

func openProcesses(flags runtimeFlags, _, _ string, _ *slog.Logger) (processes, error) {
	return nil, fmt.Errorf("--runtime %s needs Linux", flags.name)
}
