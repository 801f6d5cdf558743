package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

const etcdModule = "go.etcd.io/etcd/server/v3"

// lab is a temporary folder, and the programs that trials run. Each program is
// built or installed when a trial first asks for its path.
type lab struct {
	root, scratch   string
	referenceScript string
	machineScript   string

	kinship      func() (string, error)
	etcd         func() (string, error)
	referenceBin func() (string, error) // the folder that holds kube-apiserver
	machineHome  func() (string, error) // the folder that holds the reference machine's programs and images
}

func openLab(ctx context.Context) (*lab, error) {
	root, err := output(command(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "kinship.dev/kinship"))
	if err != nil {
		return nil, fmt.Errorf("find the project (run this as `go -C bench run .`): %w", err)
	}
	scratch, err := os.MkdirTemp("", "kinship-bench-")
	if err != nil {
		return nil, err
	}
	l := &lab{root: root, scratch: scratch, referenceScript: filepath.Join(root, "test", "reference", "reference-cluster")}
	l.kinship = sync.OnceValues(func() (string, error) {
		program := filepath.Join(scratch, "kinship")
		_, err := output(command(ctx, "go", "-C", root, "build", "-o", program, "./cmd/kinship"))
		return program, err
	})
	l.etcd = sync.OnceValues(func() (string, error) { return buildEtcd(ctx) })
	l.referenceBin = sync.OnceValues(func() (string, error) { return output(command(ctx, l.referenceScript, "install")) })
	l.machineScript = filepath.Join(root, "test", "reference", "reference-machine")
	l.machineHome = sync.OnceValues(func() (string, error) { return output(command(ctx, l.machineScript, "install")) })
	return l, nil
}

func (l *lab) close() error { return os.RemoveAll(l.scratch) }

// buildEtcd returns the etcd that this module's go.mod names, from the user's cache.
func buildEtcd(ctx context.Context) (string, error) {
	version, err := output(command(ctx, "go", "list", "-m", "-f", "{{.Version}}", etcdModule))
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	program := filepath.Join(cache, "kinship-bench", "etcd-"+version)
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	fmt.Fprintln(os.Stderr, "building", program)
	// An interrupted build must not be taken for a finished one.
	partial := program + ".partial"
	if _, err := output(command(ctx, "nice", "go", "build", "-o", partial, etcdModule)); err != nil {
		return "", err
	}
	return program, os.Rename(partial, program)
}

// command is exec.CommandContext, but lets the program clean up when ctx ends.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// output runs cmd and returns what it printed. An error carries its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("run %s: %w\n%s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(stdout)), nil
}
