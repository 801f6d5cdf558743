//go:build !unix

package explore

import (
	"errors"
	"os"
	"os/exec"
)

func startSession(_, _ []string, _ *os.File) (*exec.Cmd, *os.File, error) {
	return nil, nil, errors.New("explore needs Linux or macOS")
}

func killSession(int) {}

func threadsOf(int) []thread { return nil }
