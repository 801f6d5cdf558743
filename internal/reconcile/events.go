package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/tools/record/util"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// As in Kubernetes, a component may record a burst of 25 Events about an object, and then one every 5 minutes.
const (
	eventBurst       = 25
	eventsPerSecond  = 1.0 / 300
	rememberedEvents = 4096
)

// eventLog is the rate limiter and correlator that all recorders share.
type eventLog struct {
	// spamFilter runs before the correlator because it is cheap. The correlator's own filter would run only after its
	// most expensive step.
	spamFilter *record.EventSourceObjectSpamFilter
	correlator *record.EventCorrelator

	mu        sync.Mutex
	lastStamp int64
}

func (l *eventLog) init(clock clock.PassiveClock) {
	spamKey := func(e *corev1.Event) string {
		about := &e.InvolvedObject
		return e.Source.Component + e.Source.Host + e.Type + about.Kind + about.Namespace + about.Name + string(about.UID)
	}
	l.spamFilter = record.NewEventSourceObjectSpamFilter(rememberedEvents, eventBurst, eventsPerSecond, clock, spamKey)
	l.correlator = record.NewEventCorrelatorWithOptions(record.CorrelatorOptions{
		Clock: stampClock{clock, l}, BurstSize: math.MaxInt32, SpamKeyFunc: func(*corev1.Event) string { return "" },
	})
}

// stamp returns a timestamp in nanoseconds that increases with every call, even if the clock stands still.
func (l *eventLog) stamp(now time.Time) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastStamp = max(l.lastStamp+1, now.UnixNano())
	return l.lastStamp
}

// name returns a new name for an Event. The Events about one object sort by name in the order of their creation.
func (l *eventLog) name(about corev1.ObjectReference, now time.Time) string {
	return util.GenerateEventName(about.Name, l.stamp(now))
}

// stampClock never returns the same time twice, because the correlator names a combined Event after the time.
type stampClock struct {
	clock.PassiveClock
	log *eventLog
}

func (c stampClock) Now() time.Time { return time.Unix(0, c.log.stamp(c.PassiveClock.Now())) }

// Recorder writes Events synchronously, so that they exist once the cluster has settled. A repeated Event increments
// the count of the first. An Event that cannot be written is dropped.
type Recorder struct {
	rt     *Runtime
	client client.Client
	source corev1.EventSource
}

// Recorder returns a recorder for a component, such as "replicaset-controller".
func (r *Runtime) Recorder(c client.Client, component string) *Recorder {
	return &Recorder{rt: r, client: c, source: corev1.EventSource{Component: component}}
}

// On returns the recorder for the same component on a node.
func (r Recorder) On(host string) *Recorder {
	r.source.Host = host
	return &r
}

// Normal records an Event about an object of a built-in kind.
func (r *Recorder) Normal(ctx context.Context, about catalog.Object, reason, format string, args ...any) {
	r.Record(ctx, Involved(about), corev1.EventTypeNormal, reason, fmt.Sprintf(format, args...))
}

// Warning records a warning about an object of a built-in kind.
func (r *Recorder) Warning(ctx context.Context, about catalog.Object, reason, format string, args ...any) {
	r.Record(ctx, Involved(about), corev1.EventTypeWarning, reason, fmt.Sprintf(format, args...))
}

// Involved returns the reference by which an Event names an object of a built-in kind.
func Involved(obj catalog.Object) corev1.ObjectReference {
	kind := catalog.Of(obj)
	return corev1.ObjectReference{
		APIVersion: kind.APIVersion(), Kind: kind.Name, Namespace: obj.GetNamespace(), Name: obj.GetName(),
		UID: obj.GetUID(), ResourceVersion: obj.GetResourceVersion(),
	}
}

// Record records an Event about an object of any kind.
func (r *Recorder) Record(ctx context.Context, about corev1.ObjectReference, eventType, reason, message string) {
	log, now := &r.rt.events, metav1.NewTime(r.rt.clock.Now())
	event := &corev1.Event{
		InvolvedObject: about, Type: eventType, Reason: reason, Message: message,
		Source: r.source, ReportingController: r.source.Component, ReportingInstance: r.source.Host,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if log.spamFilter.Filter(event) {
		return
	}
	event.Namespace = cmp.Or(about.Namespace, metav1.NamespaceDefault)
	event.Name = log.name(about, now.Time)
	result, err := log.correlator.EventCorrelate(event)
	if err == nil {
		err = r.write(ctx, result.Event)
	}
	r.rt.logDropped(ctx, about, reason, err)
}

// logDropped logs the error, if any, with which the write of an Event failed.
func (r *Runtime) logDropped(ctx context.Context, about corev1.ObjectReference, reason string, err error) {
	if err != nil && !client.IsNamespaceClosed(err) && ctx.Err() == nil {
		r.log.Info("dropped an Event", "reason", reason, "about", about.Kind+"/"+about.Namespace+"/"+about.Name, "error", err)
	}
}

func (r *Recorder) write(ctx context.Context, event *corev1.Event) error {
	if event.Count > 1 {
		_, err := client.Edit(ctx, r.client, event, func(live *corev1.Event) bool {
			live.Count, live.LastTimestamp, live.Message = event.Count, event.LastTimestamp, event.Message
			return true
		})
		if !apierrors.IsNotFound(err) {
			return err
		}
	}
	_, err := client.Create(ctx, r.client, event)
	return err
}
