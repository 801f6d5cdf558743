package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const installHint = "test/README.md says how to install it"

// workspace is one run's options and temporary folder. Its bin folder comes first on PATH.
type workspace struct {
	options
	temp string
}

func newWorkspace(o options) (*workspace, error) {
	var err error
	if o.dir, err = filepath.Abs(o.dir); err != nil {
		return nil, err
	}
	temp, err := os.MkdirTemp("", "kinship-test-")
	return &workspace{options: o, temp: temp}, err
}

func (w *workspace) remove() { _ = os.RemoveAll(w.temp) }

// path returns the path of a file in the test folder.
func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) bin(program string) string { return filepath.Join(w.temp, "bin", program) }

// prepare puts on PATH the programs that the suite and the target need, or says which one is missing.
func (w *workspace) prepare(ctx context.Context, s suite, t target) error {
	if err := os.Mkdir(w.bin(""), 0o755); err != nil {
		return err
	}
	path := []string{w.bin("")}
	if t.shared {
		installed, err := output(command(ctx, w.path(referenceScript), "install"))
		if err != nil {
			return err
		}
		path = append(path, strings.TrimSpace(installed))
	}
	if err := os.Setenv("PATH", strings.Join(append(path, os.Getenv("PATH")), string(os.PathListSeparator))); err != nil {
		return err
	}
	needs := slices.Concat(s.needs, t.needs)
	for _, program := range needs {
		if _, err := exec.LookPath(program); err != nil && program != "kinship" {
			return fmt.Errorf("%s is not on PATH; %s", program, installHint)
		}
	}
	if s.hasTranscripts {
		// Transcripts include kubectl's own messages, which differ between its versions.
		if version, _ := output(command(ctx, "kubectl", "version", "--client")); !strings.Contains(version, "v1.34.") {
			return fmt.Errorf("the kubectl on PATH is not version 1.34; %s", installHint)
		}
	}
	if slices.Contains(needs, "kinship") {
		return w.provideKinship(ctx)
	}
	return nil
}

func (w *workspace) provideKinship(ctx context.Context) error {
	named := os.Getenv("KINSHIP")
	if named == "" {
		return w.build(ctx, "cmd/kinship")
	}
	path, err := exec.LookPath(named)
	if err != nil {
		return fmt.Errorf("KINSHIP: %w", err)
	}
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	return os.Symlink(path, w.bin("kinship"))
}

// build compiles one of the repository's commands into the bin folder.
func (w *workspace) build(ctx context.Context, pkg string) error {
	_, err := output(command(ctx, "go", "build", "-C", w.path(".."), "-o", w.bin(filepath.Base(pkg)), "./"+pkg))
	return err
}

// command is exec.CommandContext, but gives the program time to clean up when ctx ends.
func command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second
	return cmd
}

// output runs cmd and returns its standard output. An error includes its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, stderr.String())
	}
	return string(stdout), nil
}
