//go:build linux

package process

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/util/flushwriter"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kubelet/process/containerlog"
	"kinship.dev/kinship/internal/kubelet/process/streams"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

func badRequest(format string, args ...any) error {
	return apierrors.NewBadRequest(fmt.Sprintf(format, args...))
}

// ServeLog answers kubectl logs.
func (r *Runtime) ServeLog(w http.ResponseWriter, req *http.Request, object *corev1.Pod, options *corev1.PodLogOptions) error {
	found, err := r.runToShow(object, options.Container, options.Previous)
	if err != nil {
		return err
	}
	chosen := containerlog.Selection{
		Tail: options.TailLines, Bytes: ptr.Deref(options.LimitBytes, 0), Follow: options.Follow, Timestamps: options.Timestamps,
	}
	if options.SinceTime != nil {
		chosen.Since = options.SinceTime.Time
	} else if options.SinceSeconds != nil {
		chosen.Since = time.Now().Add(-pods.Seconds(*options.SinceSeconds))
	}
	w.Header().Set("Content-Type", "text/plain")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = found.output.log.Copy(req.Context(), flushwriter.Wrap(w), chosen) // Only a client that has left makes this fail.
	return nil
}

// runToShow returns a container's latest run that its status knows of, or the one before.
func (r *Runtime) runToShow(object *corev1.Pod, container string, previous bool) (*run, error) {
	shown, err := pods.RunToShow(object, container, previous)
	if err != nil {
		return nil, err
	}
	if found := r.pod(object.UID).run(container, shown.Number); found != nil {
		return found, nil
	}
	specs := slices.Collect(podspec.Containers(&object.Spec))
	if slices.ContainsFunc(specs, func(c *corev1.Container) bool { return c.Name == container && !r.Runs(c) }) {
		return nil, badRequest("kinship: container %q in pod %q is simulated, so there is no process: "+
			"give it a command, or map its image with --image", container, object.Name)
	}
	return nil, badRequest("kinship: that run of container %q in pod %q has left no process and no log, as after a restart of Kinship",
		container, object.Name)
}

// runningRun returns a container's current run.
func (r *Runtime) runningRun(object *corev1.Pod, container string) (*run, error) {
	found, err := r.runToShow(object, container, false)
	if err == nil && (found.process == nil || found.process.HasExited()) {
		return nil, badRequest("container %q in pod %q is not running", container, object.Name)
	}
	return found, err
}

// ServeExec answers kubectl exec and cp.
func (r *Runtime) ServeExec(w http.ResponseWriter, req *http.Request, object *corev1.Pod, options *corev1.PodExecOptions) error {
	found, err := r.runningRun(object, options.Container)
	if err != nil {
		return err
	}
	streams.ServeExec(w, req, options, func(ctx context.Context, client streams.Session) (int, error) {
		return found.exec(ctx, sandbox.Command{
			Args: options.Command, Stdin: client.Stdin, Stdout: client.Stdout, Stderr: client.Stderr, Terminal: options.TTY, Sizes: client.Sizes,
		})
	})
	return nil
}

// ServeAttach answers kubectl attach, and so also run -i and debug -i.
func (r *Runtime) ServeAttach(w http.ResponseWriter, req *http.Request, object *corev1.Pod, options *corev1.PodAttachOptions) error {
	found, err := r.runningRun(object, options.Container)
	if err != nil {
		return err
	}
	streams.ServeAttach(w, req, options, func(ctx context.Context, client streams.Session) (int, error) {
		found.attach(ctx, client)
		return 0, nil
	})
	return nil
}

// ServePortForward answers kubectl port-forward.
func (r *Runtime) ServePortForward(
	w http.ResponseWriter, req *http.Request, object *corev1.Pod, options *corev1.PodPortForwardOptions,
) error {
	p := r.pod(object.UID)
	if !p.hasNetwork() || p.life.Err() != nil {
		return badRequest("kinship: pod %q is simulated or not running, so there is no process to forward to", object.Name)
	}
	streams.ServePortForward(w, req, options, p.dialLocalhost)
	return nil
}
