package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// busyboxImage is the image that the reference machine imports as it starts.
const busyboxImage = "example.com/busybox:1"

func containerRows(z sizes) []row {
	more := z.of(30)
	return []row{{
		name:  "containers",
		lines: []string{"from nothing to a first ready container", thousands(more) + " more"},
		note:  "Kubernetes has its stock rate limits here.",
		kinship: trial{system: onKinship, label: "Kinship", run: func(ctx context.Context, l *lab) ([]float64, error) {
			return l.containersOnKinship(ctx, more)
		}},
		against: trial{system: onKubernetes, label: "a kubelet and containerd", run: func(ctx context.Context, l *lab) ([]float64, error) {
			if _, err := l.machineHome(); err != nil {
				return nil, err
			}
			return probeContainersUnder(ctx, more, l.machineScript)
		}},
	}}
}

func (l *lab) containersOnKinship(ctx context.Context, more int) ([]float64, error) {
	program, err := l.kinship()
	if err != nil {
		return nil, err
	}
	machine, err := l.machineHome()
	if err != nil {
		return nil, err
	}
	emptyCache, err := os.MkdirTemp(l.scratch, "cache-")
	if err != nil {
		return nil, err
	}
	archive := filepath.Join(machine, "images", "busybox-1.tar")
	return probeContainersUnder(ctx, more,
		"env", "XDG_CACHE_HOME="+emptyCache, program, "run", "--runtime", "container", "--offline", "--load", archive)
}

// probeContainersUnder runs timeContainers as the command of a launcher, which starts a cluster for it and sets KUBECONFIG.
// The client has to run there, because the reference machine's API server is reachable only inside its namespaces.
func probeContainersUnder(ctx context.Context, more int, launcher ...string) ([]float64, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := command(ctx, launcher[0], launcher[1:]...)
	// The reference machine passes no signal on to its command, so the whole process group gets it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.Args = append(cmd.Args, "--", self, probeCommand, probeContainers, time.Now().Format(time.RFC3339Nano), strconv.Itoa(more))
	return probeResult(probeContainers, cmd)
}

// timeContainers returns the time from the cluster's launch to a first ready container, and then the time that more of them take.
func timeContainers(ctx context.Context, launchTime, moreCount string) ([]float64, error) {
	launched, err := time.Parse(time.RFC3339Nano, launchTime)
	if err != nil {
		return nil, err
	}
	more, err := strconv.Atoi(moreCount)
	if err != nil {
		return nil, err
	}
	config, err := loadConfig(os.Getenv("KUBECONFIG"))
	if err != nil {
		return nil, err
	}
	c := &cluster{server: &server{config: config}}
	if err := c.connect(); err != nil {
		return nil, err
	}
	if err := c.createEmptyDeployment(ctx, plainPod()); err != nil {
		return nil, err
	}
	_, err = c.timeRollout(ctx, fmt.Sprintf(`[{"op": "replace", "path": "/spec/replicas", "value": 1},
		{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": %q},
		{"op": "add", "path": "/spec/template/spec/containers/0/command", "value": ["sleep", "3600"]}]`, busyboxImage))
	if err != nil {
		return nil, fmt.Errorf("start the first container: %w", err)
	}
	first := time.Since(launched).Seconds()
	rest, err := c.timeRollout(ctx, fmt.Sprintf(`[{"op": "replace", "path": "/spec/replicas", "value": %d}]`, 1+more))
	return append([]float64{first}, rest...), err
}
