package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The values of -on.
const (
	memory    = "memory"
	dataDir   = "data-dir"
	etcd      = "etcd"
	reference = "reference"
	attached  = "attached"
	hosting   = "hosting"
	container = "container"
	rootless  = "rootless"
)

const (
	referenceScript = "reference/reference-cluster"
	// referenceVersion is the release on which the transcripts were recorded.
	referenceVersion = "1.34"
)

// A target is a kind of cluster that cases run on.
type target struct {
	// start sets up what one group of cases needs. It is given the first of them.
	start func(context.Context, *workspace, testCase) (cluster, error)
	// shared says that a group runs on one reference cluster. Otherwise each case gets its own Kinship.
	shared bool
	needs  []string
}

var targets = map[string]target{
	memory:    {start: startInMemory, needs: []string{"kinship"}},
	dataDir:   {start: startOnDataDir, needs: []string{"kinship"}},
	etcd:      {start: startOnEtcd, needs: []string{"kinship", "etcd"}},
	reference: {start: startReference, shared: true},
	attached:  {start: startAttached, shared: true},
	hosting:   {start: startHosting, needs: []string{"kinship"}},
	container: {start: startContainers, needs: []string{"kinship", "busybox", "python3"}},
	rootless:  {start: startRootless, needs: []string{"kinship", "busybox", "python3", "newuidmap"}},
}

// A cluster is a target that has been started.
type cluster struct {
	// wrap returns the command line that runs a case with KUBECONFIG set. dir is a temporary folder of the case's own.
	wrap func(c testCase, dir string) []string
	stop func() error
}

// group splits the cases by the configuration that a shared cluster needs for them.
func (t target) group(cases []testCase) [][]testCase {
	if !t.shared {
		return [][]testCase{cases}
	}
	var groups [][]testCase
	for _, c := range cases {
		i := slices.IndexFunc(groups, func(group []testCase) bool {
			return group[0].admissionPlugins == c.admissionPlugins && group[0].attachedControllers == c.attachedControllers
		})
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	return groups
}

// kinshipRun wraps each case in `kinship run`, with the storage flags for the case's folder.
func kinshipRun(storageFlags func(dir string) []string) cluster {
	return cluster{
		wrap: func(c testCase, dir string) []string {
			run := []string{"kinship", "run", "--kubernetes-version", referenceVersion}
			if c.admissionPlugins != "" {
				run = append(run, "--admission-plugins", c.admissionPlugins)
			}
			return slices.Concat(run, storageFlags(dir), c.kinshipFlags, []string{"--"}, c.command)
		},
		stop: func() error { return nil },
	}
}

func startInMemory(context.Context, *workspace, testCase) (cluster, error) {
	return settling(kinshipRun(func(string) []string { return nil })), nil
}

// settling makes scenarios wait with `kinship settle` instead of sleeping. That is exact only where Kinship runs all the
// controllers, and simulates its Pods.
func settling(c cluster) cluster {
	wrap := c.wrap
	c.wrap = func(test testCase, dir string) []string {
		test.command = slices.Concat([]string{"env", "SETTLE_WITH=kinship settle"}, test.command)
		return wrap(test, dir)
	}
	return c
}

func startOnDataDir(context.Context, *workspace, testCase) (cluster, error) {
	return settling(kinshipRun(func(dir string) []string { return []string{"--data-dir", filepath.Join(dir, "data")} })), nil
}

// startHosting runs Kubernetes' controller manager and scheduler on each case's Kinship, in place of its own controllers.
func startHosting(_ context.Context, w *workspace, _ testCase) (cluster, error) {
	// These are no part of those programs, or need the cluster's keys.
	const ours = "node,provisioner,service,serviceaccount-token,csrsigning"
	c := kinshipRun(func(string) []string { return []string{"--controllers", ours} })
	run := c.wrap
	c.wrap = func(test testCase, dir string) []string {
		// Kinship would leave these off, along with its own controllers that they depend on.
		test.admissionPlugins = strings.TrimSuffix("ServiceAccount,TaintNodesByCondition,"+test.admissionPlugins, ",")
		test.command = append([]string{w.path("reference/reference-controllers")}, test.command...)
		return run(test, dir)
	}
	return c, nil
}

// startOnEtcd starts one etcd, in which each case gets its own key prefix.
func startOnEtcd(ctx context.Context, w *workspace, _ testCase) (cluster, error) {
	urls, err := freeURLs(2)
	if err != nil {
		return cluster{}, err
	}
	client, peer := urls[0], urls[1]
	log, err := os.Create(filepath.Join(w.temp, "etcd.log"))
	if err != nil {
		return cluster{}, err
	}
	defer log.Close()
	ctx, cancel := context.WithCancel(ctx)
	cmd := command(ctx, "etcd", "--data-dir", filepath.Join(w.temp, "etcd"),
		"--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	cmd.Stdout, cmd.Stderr = log, log
	exited := make(chan struct{})
	go func() {
		_ = cmd.Run() // If it exits early, the wait below or the cases fail.
		close(exited)
	}()
	c := kinshipRun(func(dir string) []string {
		return []string{"--etcd", client, "--etcd-prefix", "/" + filepath.Base(dir)}
	})
	c.stop = func() error {
		cancel()
		<-exited
		return nil
	}
	if err := awaitEtcd(log.Name(), exited); err != nil {
		return cluster{}, errors.Join(err, c.stop())
	}
	return settling(c), nil
}

// awaitEtcd reads etcd's log instead of dialling it: if another server has taken the port, no case may write to that.
func awaitEtcd(logFile string, exited <-chan struct{}) error {
	timeout := time.After(time.Minute)
	for {
		select {
		case <-exited:
			return fmt.Errorf("etcd exited:\n%s", excerpt(logFile))
		case <-timeout:
			return fmt.Errorf("etcd was not ready in a minute:\n%s", excerpt(logFile))
		case <-time.After(100 * time.Millisecond):
		}
		if log, _ := os.ReadFile(logFile); strings.Contains(string(log), "ready to serve client requests") {
			return nil
		}
	}
}

func freeURLs(count int) ([]string, error) {
	var urls []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // Each stays open until the end, so that the ports differ.
		urls = append(urls, "http://"+listener.Addr().String())
	}
	return urls, nil
}

func startReference(ctx context.Context, w *workspace, first testCase) (cluster, error) {
	if suites[w.suite].needsKubelet {
		// The driver is inside the reference machine, which has set KUBECONFIG.
		return cluster{wrap: func(c testCase, _ string) []string { return c.command }, stop: func() error { return nil }}, nil
	}
	return referenceUp(ctx, w, "CONTROLLERS=1", "ADMISSION_PLUGINS="+first.admissionPlugins)
}

// referenceUp starts real Kubernetes, with variables that configure the reference-cluster script.
func referenceUp(ctx context.Context, w *workspace, env ...string) (cluster, error) {
	dir, err := os.MkdirTemp(w.temp, "reference-")
	if err != nil {
		return cluster{}, err
	}
	c := cluster{
		wrap: func(c testCase, _ string) []string {
			return append([]string{"env", "KUBECONFIG=" + filepath.Join(dir, "kubeconfig")}, c.command...)
		},
		stop: func() error {
			_, err := output(command(context.WithoutCancel(ctx), w.path(referenceScript), "down", dir))
			return err
		},
	}
	up := command(ctx, w.path(referenceScript), "up", dir)
	up.Env = append(os.Environ(), env...)
	if _, err := output(up); err != nil {
		return cluster{}, errors.Join(err, c.stop())
	}
	return c, nil
}

// startAttached starts Kubernetes' API server alone, and attaches Kinship's controllers to it.
func startAttached(ctx context.Context, w *workspace, first testCase) (cluster, error) {
	if err := w.build(ctx, "test/attach"); err != nil {
		return cluster{}, err
	}
	server, err := referenceUp(ctx, w, "CONTROLLERS=0", "ADMISSION_PLUGINS="+first.admissionPlugins)
	if err != nil {
		return cluster{}, err
	}
	fmt.Println("== attached controllers:", first.attachedControllers)
	detach, err := attach(ctx, w, server, first.attachedControllers)
	if err != nil {
		return cluster{}, errors.Join(fmt.Errorf("attach the controllers: %w", err), server.stop())
	}
	return cluster{wrap: server.wrap, stop: func() error { return errors.Join(detach(), server.stop()) }}, nil
}

// attach returns once the controllers run. test/attach prints a line then, and exits when its standard input is closed.
func attach(ctx context.Context, w *workspace, server cluster, controllers string) (detach func() error, err error) {
	argv := []string{w.bin("attach"), fmt.Sprintf("-v=%t", w.verbose), controllers}
	cmd := command(ctx, server.wrap(testCase{command: argv}, "")...)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	detach = func() error { return errors.Join(stdin.Close(), cmd.Wait()) }
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		return nil, errors.Join(err, detach())
	}
	return detach, nil
}
