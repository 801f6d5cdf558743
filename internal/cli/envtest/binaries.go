package envtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"kinship.dev/kinship/internal/kube/version"
)

const (
	etcdName      = "etcd"
	apiServerName = "kube-apiserver"
	kubectlName   = "kubectl"
)

// MainOf returns the main function of the envtest binary with that name, or nil.
func MainOf(name string) func(args []string) error {
	switch name {
	case etcdName:
		return asServer(etcdUsage, runEtcd)
	case apiServerName:
		return asServer(apiServerUsage, runAPIServer)
	case kubectlName:
		return runKubectl
	}
	return nil
}

// asServer gives a server the usual flags, and a context that ends when it should stop.
func asServer(usage string, serve func(context.Context, arguments) error) func([]string) error {
	return func(words []string) error {
		args, err := parseArguments(words)
		switch {
		case err != nil:
		case args.has("help") || args.has("h"):
			_, err = fmt.Print(usage)
		case args.has("version"):
			err = printVersion()
		default:
			ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			// A server that a script starts, with folders of its own, may be meant to outlive the script.
			if slices.ContainsFunc(words, isTemporary) {
				go stopWhenOrphaned(ctx, os.Getppid(), stop)
			}
			err = serve(ctx, args)
		}
		return err
	}
}

func printVersion() error {
	dir, err := ownFolder()
	if err != nil {
		return err
	}
	rel, err := chooseRelease(os.Getenv, dir)
	if err == nil {
		_, err = fmt.Println("Kubernetes", version.Kubernetes(rel).GitVersion)
	}
	return err
}

// stopWhenOrphaned stops a server whose test was killed or timed out. It polls, because Linux's parent-death signal
// fires when the parent thread exits, which may be too early, and macOS has no such signal.
func stopWhenOrphaned(ctx context.Context, parent int, stop func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for os.Getppid() == parent {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
	stop()
}

// serveUntilDone answers on the listeners until ctx ends.
func serveUntilDone(ctx context.Context, handler http.Handler, listeners ...net.Listener) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second}
	failed := make(chan error, len(listeners))
	for _, listener := range listeners {
		go func() { failed <- server.Serve(listener) }()
	}
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
		return server.Close()
	}
}

// runKubectl execs the first real kubectl on PATH, skipping copies of this program.
func runKubectl(args []string) error {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(dir, kubectlName))
		if err == nil && filepath.IsAbs(path) && !isKinship(path) {
			return fmt.Errorf("run %s: %w", path, syscall.Exec(path, append([]string{path}, args...), os.Environ()))
		}
	}
	return errors.New("this kubectl only hands over to a real one, and PATH has none: install kubectl, or name one in TEST_ASSET_KUBECTL")
}
