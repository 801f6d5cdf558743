//go:build linux

package process

import (
	"context"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/images"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

const (
	// minGrace is how long a process has after its stop signal, even if its preStop hook has used up the grace period.
	minGrace = 2 * time.Second
	// exitStartError is what containerd reports of a program that it could not start.
	exitStartError = 128

	maxMessage = 4096
	// The end of the log can stand in for a termination message.
	maxFallbackLines, maxFallbackBytes = 80, 2048
)

// run is one run of a container. A goroutine supervises it from its postStart hook to its exit.
type run struct {
	kubelet.Run
	pod        *pod
	output     output
	stopSignal unix.Signal
	// process is nil if it could not be started.
	process *sandbox.Process
	// finished is closed once the observation is final.
	finished chan struct{}

	// hookOver is set once the postStart hook has returned, or is no longer waited for.
	hookOver latch
	// These are the steps of a stop: the preStop hook may begin, the stop signal may be sent, and the grace period is over.
	stopping, maySignal, graceOver latch

	mu         sync.Mutex
	seen       kubelet.Observation
	limits     sandbox.Limits
	deadline   time.Time
	graceTimer *time.Timer
}

// A latch is a context that ends when the latch is set.
type latch struct {
	context.Context
	set context.CancelFunc
}

func newLatch() (l latch) {
	l.Context, l.set = context.WithCancel(context.Background())
	return l
}

// until returns a context that also ends when a latch is set.
func until(ctx context.Context, l latch) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(l, cancel)
	return ctx, cancel
}

func newRun(p *pod, wanted kubelet.Run, image images.Image) *run {
	return &run{
		Run: wanted, pod: p, stopSignal: parseSignal(image.Config.StopSignal), limits: limitsOf(wanted.Spec), finished: make(chan struct{}),
		seen:     kubelet.Observation{Began: time.Now(), Image: imageName(image, wanted.Spec.Image), ImageID: imageID(image)},
		hookOver: newLatch(), stopping: newLatch(), maySignal: newLatch(), graceOver: newLatch(),
	}
}

// parseSignal reads an image's STOPSIGNAL, such as SIGQUIT, QUIT, 3 or SIGRTMIN+3. The default is SIGTERM.
func parseSignal(text string) unix.Signal {
	name := strings.TrimPrefix(strings.ToUpper(text), "SIG")
	if signal := unix.SignalNum("SIG" + name); signal != 0 {
		return signal
	}
	base := 0
	for prefix, number := range map[string]int{"RTMIN": 34, "RTMAX": 64} {
		if offset, found := strings.CutPrefix(name, prefix); found {
			base, name = number, offset
		}
	}
	if offset, _ := strconv.Atoi(name); base+offset > 0 {
		return unix.Signal(base + offset)
	}
	return unix.SIGTERM
}

func (r *run) observe() kubelet.Observation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen
}

// report changes the observation and, if it is now different, has the kubelet sync the Pod.
func (r *run) report(change func(seen *kubelet.Observation)) {
	r.mu.Lock()
	before := r.seen
	change(&r.seen)
	changed := r.seen != before
	r.mu.Unlock()
	if changed {
		r.pod.cluster().Wake(r.Pod)
	}
}

func (r *run) record(eventType, reason, message string) {
	r.pod.cluster().Record(r.pod.life, r.Run, eventType, reason, message)
}

func (r *run) hooks() corev1.Lifecycle { return ptr.Deref(r.Spec.Lifecycle, corev1.Lifecycle{}) }

// resize applies the limits of a container that has been resized in place.
func (r *run) resize(spec *corev1.Container) {
	r.mu.Lock()
	defer r.mu.Unlock()
	limits := limitsOf(spec)
	if limits == r.limits || r.process == nil || r.process.HasExited() {
		return
	}
	r.limits = limits
	if err := r.process.SetLimits(limits); err != nil {
		r.pod.runtime.config.Log.Warn("a container could not be resized", "pod", r.Pod.Name, "container", spec.Name, "error", err)
	}
}

func (r *run) failToStart(cause error) {
	r.seen.Ended, r.seen.ExitCode = time.Now(), exitStartError
	r.seen.Reason, r.seen.Message = kubelet.ReasonStartError, "OCI runtime create failed: "+cause.Error()
	r.output.log.Close()
	close(r.finished)
}

func (r *run) begin(process *sandbox.Process) {
	r.process = process
	if r.hooks().PostStart != nil {
		r.seen.Waiting, r.seen.InHook, r.seen.Starting = kubelet.Creating().Waiting, true, true
	} else {
		r.awaitProbes(&r.seen)
	}
	r.pod.runtime.running.Go(r.supervise)
}

func (r *run) supervise() {
	defer close(r.finished)
	if fields := r.pod.runtime.ignoredFields(r.Pod, r.Spec); len(fields) > 0 && r.Number == 0 {
		r.record(corev1.EventTypeWarning, "NotHonoured", "Kinship runs container "+r.Spec.Name+" without "+strings.Join(fields, ", "))
	}
	alive, exited := context.WithCancel(r.pod.life)
	var helpers sync.WaitGroup
	helpers.Go(func() { r.checkHealth(alive) })
	helpers.Go(func() { r.stopWhenAsked(alive) })
	exit, ended := r.process.Wait(), time.Now()
	exited()
	helpers.Wait()
	r.output.log.Close()
	message := r.terminationMessage(exit.Code)
	r.report(func(seen *kubelet.Observation) {
		*seen = kubelet.Observation{
			Began: seen.Began, Image: seen.Image, ImageID: seen.ImageID, User: seen.User, Unhealthy: seen.Unhealthy,
			Ended: ended, ExitCode: int32(exit.Code), Message: message,
		}
		if exit.OOMKilled {
			seen.Reason = "OOMKilled"
		}
		if r.graceTimer != nil {
			r.graceTimer.Stop()
		}
	})
}

// beginStop lets the stop go as far as the preStop hook. The earliest deadline holds.
func (r *run) beginStop(deadline time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	hasEarlierDeadline := r.graceTimer != nil && !deadline.Before(r.deadline)
	if !r.seen.Ended.IsZero() || hasEarlierDeadline {
		return
	}
	if r.seen.InHook && r.hookOver.Err() == nil {
		return // A kubelet does nothing else for a Pod while a postStart hook runs. It asks again once the hook has returned.
	}
	if r.graceTimer != nil {
		r.graceTimer.Stop()
	}
	r.deadline, r.graceTimer = deadline, time.AfterFunc(time.Until(deadline), r.graceOver.set)
	if !deadline.After(time.Now()) {
		r.graceOver.set() // With no grace period, the preStop hook is skipped.
	}
	r.seen.Waiting, r.seen.InHook = nil, false
	r.stopping.set()
}

func (r *run) stop(deadline time.Time) {
	r.beginStop(deadline)
	r.maySignal.set()
}

// abandon stops the run of a Pod that has gone, without waiting for any hook.
func (r *run) abandon() {
	r.hookOver.set()
	r.stop(time.Now())
}

// stopWhenAsked takes each step of a stop, until the process has exited.
func (r *run) stopWhenAsked(alive context.Context) {
	await := func(one, other <-chan struct{}) bool {
		select {
		case <-one:
		case <-other:
		case <-alive.Done():
		}
		return alive.Err() == nil
	}
	if !await(r.stopping.Done(), nil) {
		return
	}
	if hook := r.hooks().PreStop; hook != nil && r.graceOver.Err() == nil {
		ctx, cancel := until(alive, r.graceOver)
		if err := r.target().Hook(ctx, hook); err != nil && ctx.Err() == nil {
			r.hookFailed("PreStopHook", err)
		}
		cancel()
	}
	if !await(r.maySignal.Done(), r.graceOver.Done()) {
		return
	}
	r.process.Signal(r.stopSignal)
	minimum, cancel := context.WithTimeout(alive, minGrace)
	defer cancel()
	if await(minimum.Done(), nil) && await(r.graceOver.Done(), nil) {
		r.process.Signal(unix.SIGKILL)
	}
}

// hookFailed logs the cause. Like a kubelet, it keeps that out of the Event, since a hook's output may hold secrets.
func (r *run) hookFailed(hook string, err error) {
	r.pod.runtime.config.Log.Info(hook+" failed", "namespace", r.Pod.Namespace, "pod", r.Pod.Name, "container", r.Spec.Name, "error", err)
	r.record(corev1.EventTypeWarning, "Failed"+hook, hook+" failed")
}

func (r *run) terminationMessage(exitCode int) string {
	var text []byte
	if file, err := os.Open(messageFile(r.pod.folder, r.Spec.Name)); err == nil {
		defer file.Close()
		_, _ = file.Seek(-maxMessage, io.SeekEnd) // This fails on a shorter file, which is then read whole.
		text, _ = io.ReadAll(file)
	}
	if len(text) == 0 && exitCode != 0 && r.Spec.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		text = []byte(r.output.log.Last(maxFallbackLines, maxFallbackBytes))
	}
	return strings.ToValidUTF8(string(text), "\uFFFD")
}
