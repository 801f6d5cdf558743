//go:build !linux

package cli

import (
	"errors"
	"log/slog"
)

func keeperNamed(string) func(args []string) error { return nil }

func openProcesses([]string, string, string, *slog.Logger) (processes, error) {
	return nil, errors.New("--runtime process needs Linux")
}
