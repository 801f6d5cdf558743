package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/util/flushwriter"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/pods"
)

const (
	// followPeriod is how often a followed log checks whether its container has ended.
	followPeriod = 250 * time.Millisecond
	// logTimeFormat is RFC 3339 with nanoseconds of a fixed width, as a kubelet writes it.
	logTimeFormat = "2006-01-02T15:04:05.000000000Z07:00"
)

// serveLog answers kubectl logs, for a real container or a simulated one.
func (h resourceHandler) serveLog(w http.ResponseWriter, req *http.Request, pod *corev1.Pod, options *corev1.PodLogOptions) error {
	if pod.Spec.NodeName == "" {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	for c := range podspec.Containers(&pod.Spec) {
		if c.Name == options.Container && h.processes != nil && h.processes.Runs(c) {
			return h.processes.ServeLog(w, req, pod, options)
		}
	}
	run, err := pods.RunToShow(pod, options.Container, options.Previous)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if _, err := io.WriteString(flushwriter.Wrap(w), simulatedLog(run, options, h.registry.Now())); err != nil {
		return nil //nolint:nilerr // The client has left.
	}
	if options.Follow && run.State.Running != nil && options.LimitBytes == nil {
		h.awaitEnd(req.Context(), pod, options.Container, run)
	}
	return nil
}

// simulatedLog returns what the options select of a simulated run's one line.
func simulatedLog(run pods.Run, options *corev1.PodLogOptions, now time.Time) string {
	ended := ptr.Deref(run.State.Terminated, corev1.ContainerStateTerminated{})
	written := ended.StartedAt.Time
	if run.State.Running != nil {
		written = run.State.Running.StartedAt.Time
	}
	switch {
	case ptr.Deref(options.TailLines, 1) == 0,
		options.SinceTime != nil && written.Before(options.SinceTime.Time),
		options.SinceSeconds != nil && now.Sub(written) > pods.Seconds(*options.SinceSeconds):
		return ""
	}
	line := cmp.Or(ended.Message, fmt.Sprintf("kinship: container %s is simulated, and runs no program", options.Container)) + "\n"
	if options.Timestamps {
		line = written.UTC().Format(logTimeFormat) + " " + line
	}
	if limit := options.LimitBytes; limit != nil && *limit < int64(len(line)) {
		return line[:*limit]
	}
	return line
}

// awaitEnd returns when a run has ended, or the client has left.
func (h resourceHandler) awaitEnd(ctx context.Context, pod *corev1.Pod, container string, run pods.Run) {
	_ = wait.PollUntilContextCancel(ctx, followPeriod, false, func(ctx context.Context) (bool, error) {
		live, err := client.Get[*corev1.Pod](ctx, h.registry.As(client.APIServer()), pod.Namespace, pod.Name)
		if err != nil {
			return false, err
		}
		latest, err := pods.RunToShow(live, container, false)
		return live.UID != pod.UID || latest.Number != run.Number || latest.State.Running == nil, err
	})
}
