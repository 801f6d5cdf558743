//go:build linux

package process

import (
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/process/containerlog"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

const (
	// leastGrace is what a process has after SIGTERM, even if its hook has used up the grace period.
	leastGrace = 2 * time.Second

	maxMessage = 4096
	// The end of the log can stand in for a termination message.
	maxFallbackLines, maxFallbackBytes = 80, 2048
)

// run is one run of a container. A goroutine takes it from its postStart hook to its end.
type run struct {
	kubelet.Run
	pod *pod
	log *containerlog.Log
	// process is nil if it could not be started.
	process *sandbox.Process
	// finished is closed once the observation is final.
	finished chan struct{}

	// The steps of a stop: the preStop hook may begin, SIGTERM may be sent, and the grace period is over.
	unwanted, signalled, overdue moment

	mu       sync.Mutex
	seen     kubelet.Observation
	deadline time.Time
	alarm    *time.Timer
}

// A moment comes once, however often it is announced.
type moment struct {
	context.Context
	announce context.CancelFunc
}

func newMoment() (m moment) {
	m.Context, m.announce = context.WithCancel(context.Background())
	return m
}

func newRun(p *pod, wanted kubelet.Run, log *containerlog.Log, began time.Time) *run {
	return &run{
		Run: wanted, pod: p, log: log, finished: make(chan struct{}), seen: kubelet.Observation{Began: began, Image: wanted.Spec.Image},
		unwanted: newMoment(), signalled: newMoment(), overdue: newMoment(),
	}
}

func (r *run) observe() kubelet.Observation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen
}

// report changes the observation, and has the kubelet look at it if that is news.
func (r *run) report(change func(seen *kubelet.Observation)) {
	r.mu.Lock()
	before := r.seen
	change(&r.seen)
	isNews := r.seen != before
	r.mu.Unlock()
	if isNews {
		r.pod.cluster().Wake(r.Pod)
	}
}

func (r *run) record(eventType, reason, message string) {
	r.pod.cluster().Record(r.pod.life, r.Run, eventType, reason, message)
}

func (r *run) hooks() corev1.Lifecycle { return ptr.Deref(r.Spec.Lifecycle, corev1.Lifecycle{}) }

func (r *run) failToStart(cause string) {
	r.seen.Ended, r.seen.ExitCode = time.Now(), sandbox.ExitNotStarted
	r.seen.Reason, r.seen.Message = kubelet.ReasonStartError, "failed to start the container's process: "+cause
	r.log.Close()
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
	if fields := unhonoured(r.Pod, r.Spec); len(fields) > 0 && r.Number == 0 {
		r.record(corev1.EventTypeWarning, "NotHonoured", "Kinship runs container "+r.Spec.Name+" without "+strings.Join(fields, ", "))
	}
	alive, died := context.WithCancel(r.pod.life)
	var tending sync.WaitGroup
	tending.Go(func() { r.tend(alive) })
	tending.Go(func() { r.shutDown(alive) })
	exit, ended := r.process.Exit(), time.Now()
	died()
	tending.Wait()
	r.log.Close()
	message := r.message(exit.Code)
	r.report(func(seen *kubelet.Observation) {
		*seen = kubelet.Observation{
			Began: seen.Began, Image: seen.Image, Unhealthy: seen.Unhealthy, Ended: ended, ExitCode: int32(exit.Code), Message: message,
		}
		if r.alarm != nil {
			r.alarm.Stop()
		}
	})
}

// windDown begins the stop, as far as the preStop hook. The earliest deadline holds.
func (r *run) windDown(deadline time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.seen.Ended.IsZero() || r.alarm != nil && !deadline.Before(r.deadline) {
		return
	}
	if r.alarm != nil {
		r.alarm.Stop()
	}
	r.deadline, r.alarm = deadline, time.AfterFunc(time.Until(deadline), r.overdue.announce)
	if !deadline.After(time.Now()) {
		r.overdue.announce() // With no grace, there is no hook.
	}
	r.seen.Waiting, r.seen.InHook = nil, false
	r.unwanted.announce()
}

func (r *run) stop(deadline time.Time) {
	r.windDown(deadline)
	r.signalled.announce()
}

// shutDown waits to be asked, and then takes each step unless the process has ended.
func (r *run) shutDown(alive context.Context) {
	await := func(one, other <-chan struct{}) bool {
		select {
		case <-one:
		case <-other:
		case <-alive.Done():
		}
		return alive.Err() == nil
	}
	if !await(r.unwanted.Done(), nil) {
		return
	}
	if hook := r.hooks().PreStop; hook != nil && r.overdue.Err() == nil {
		ctx, cancel := until(alive, r.overdue)
		if err := r.target().Hook(ctx, hook); err != nil && ctx.Err() == nil {
			r.record(corev1.EventTypeWarning, "FailedPreStopHook", "PreStopHook failed: "+err.Error())
		}
		cancel()
	}
	if !await(r.signalled.Done(), r.overdue.Done()) {
		return
	}
	r.process.Signal(syscall.SIGTERM)
	least, cancel := context.WithTimeout(alive, leastGrace)
	defer cancel()
	if await(least.Done(), nil) && await(r.overdue.Done(), nil) {
		r.process.Signal(syscall.SIGKILL)
	}
}

// until returns a context that also ends at a moment.
func until(ctx context.Context, m moment) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(m, cancel)
	return ctx, cancel
}

func (r *run) message(exitCode int) string {
	var text []byte
	if file, err := os.Open(r.pod.messageFile(r.Spec.Name)); err == nil {
		defer file.Close()
		_, _ = file.Seek(-maxMessage, io.SeekEnd) // This fails on a shorter file, which is then read whole.
		text, _ = io.ReadAll(file)
	}
	if len(text) == 0 && exitCode != 0 && r.Spec.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		text = []byte(r.log.Last(maxFallbackLines, maxFallbackBytes))
	}
	return strings.ToValidUTF8(string(text), "\uFFFD")
}
