package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// server is a control plane in processes of its own, which has answered a request.
type server struct {
	config     *rest.Config
	kubeconfig string        // set for Kinship
	startup    time.Duration // from its first process to that answer
	pids       []int
	stop       func() error
}

// startKinship runs `kinship up`, in memory or on a data folder.
func (l *lab) startKinship(ctx context.Context, durable bool, flags ...string) (*server, error) {
	program, err := l.kinship()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(l.scratch, "kinship-")
	if err != nil {
		return nil, err
	}
	kubeconfig := filepath.Join(dir, "kubeconfig")
	var stderr bytes.Buffer
	running, end := context.WithCancelCause(ctx)
	cmd := command(running, program, append([]string{"up", "--kubeconfig", kubeconfig}, flags...)...)
	if durable {
		cmd.Args = append(cmd.Args, "--data-dir", filepath.Join(dir, "data"))
	}
	cmd.Stderr, cmd.WaitDelay = &stderr, 30*time.Second
	began := time.Now()
	if err := cmd.Start(); err != nil {
		end(nil)
		return nil, err
	}
	exited := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		if running.Err() == nil {
			exited <- errors.Join(err, fmt.Errorf("kinship up ended by itself: %s", &stderr))
		}
		end(nil)
		close(exited)
	}()
	s := &server{kubeconfig: kubeconfig, pids: []int{cmd.Process.Pid}, stop: func() error {
		end(nil)
		return <-exited
	}}
	if s.config, err = awaitFirstAnswer(running, kubeconfig); err != nil {
		return nil, errors.Join(err, s.stop())
	}
	s.startup = time.Since(began)
	return s, nil
}

// startKubernetes runs the reference cluster: etcd and kube-apiserver, and with
// controllers the controller manager, the scheduler and three nodes.
func (l *lab) startKubernetes(ctx context.Context, controllers bool) (_ *server, err error) {
	etcd, err := l.etcd()
	if err != nil {
		return nil, err
	}
	if _, err := l.referenceBin(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(l.scratch, "kubernetes-")
	if err != nil {
		return nil, err
	}
	s := &server{stop: func() error {
		_, err := output(command(context.WithoutCancel(ctx), l.referenceScript, "down", dir))
		return errors.Join(err, os.RemoveAll(dir))
	}}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.stop())
		}
	}()

	starting, abandon := context.WithCancel(ctx)
	defer abandon()
	up := command(starting, l.referenceScript, "up", dir)
	up.Env = append(os.Environ(), "UNTHROTTLED=1", "ETCD="+etcd, "CONTROLLERS="+map[bool]string{false: "0", true: "1"}[controllers])
	finished := make(chan error, 1)
	go func() {
		_, err := output(up)
		if err != nil {
			abandon()
		}
		finished <- err
	}()
	s.config, err = awaitFirstAnswer(starting, filepath.Join(dir, "kubeconfig"))
	answered := time.Now()
	if err := errors.Join(err, <-finished); err != nil {
		return nil, err
	}

	// The script makes keys before it starts etcd, and that is not Kubernetes' time.
	launched, err := os.Stat(filepath.Join(dir, filepath.Base(etcd)+".pid"))
	if err != nil {
		return nil, err
	}
	s.startup = answered.Sub(launched.ModTime())
	if controllers {
		if err := dismissNodeScript(ctx, s.config, dir); err != nil {
			return nil, err
		}
	}
	s.pids, err = readPIDs(filepath.Join(dir, "*.pid"))
	return s, err
}

// dismissNodeScript stops reference-node once it has registered its nodes. It
// handles one Pod at a time, and would be what the Deployment rows measured.
func dismissNodeScript(ctx context.Context, config *rest.Config, dir string) error {
	if err := awaitNodes(ctx, config); err != nil {
		return err
	}
	file := filepath.Join(dir, "reference-node.pid")
	pid, err := readPID(file)
	if err != nil {
		return err
	}
	return errors.Join(syscall.Kill(pid, syscall.SIGTERM), os.Remove(file))
}

func readPIDs(pattern string) ([]int, error) {
	files, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	pids := make([]int, len(files))
	for i, file := range files {
		if pids[i], err = readPID(file); err != nil {
			return nil, err
		}
	}
	return pids, nil
}

func readPID(file string) (int, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// awaitFirstAnswer returns once kubeconfig exists and its server has answered.
func awaitFirstAnswer(ctx context.Context, kubeconfig string) (config *rest.Config, _ error) {
	var last error
	err := poll(ctx, func() (bool, error) {
		if config, last = loadConfig(kubeconfig); last == nil {
			last = firstRequest(ctx, config)
		}
		return last == nil, nil
	})
	if err != nil {
		return nil, fmt.Errorf("await the first answer: %w", errors.Join(err, last))
	}
	return config, nil
}

// loadConfig reads this one file, and never falls back on the user's own cluster.
func loadConfig(kubeconfig string) (*rest.Config, error) {
	loaded, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return nil, err
	}
	return clientcmd.NewDefaultClientConfig(*loaded, &clientcmd.ConfigOverrides{}).ClientConfig()
}
