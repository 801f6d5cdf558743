package reconcile

import (
	"cmp"
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"kinship.dev/kinship/internal/client"
)

// As in Kubernetes, a series ends after 6 minutes without a repeat, and one that goes on is written every 30 minutes.
const (
	seriesTimeout = 6 * time.Minute
	seriesRefresh = 30 * time.Minute
)

// reportingHost stands where Kubernetes' components put their machine's name.
const reportingHost = "kinship"

// Report is one occurrence of an events.k8s.io Event. Use Involved for the references.
type Report struct {
	Regarding corev1.ObjectReference
	// Related is a second object, such as the Pod for which Regarding is preempted. It may be empty.
	Related              corev1.ObjectReference
	Type, Reason, Action string
	// Note may have 1024 bytes at most.
	Note string
}

// Reporter writes Events through events.k8s.io, as the scheduler does. Like Recorder, it writes synchronously, and
// drops an Event that cannot be written.
//
// Reports that differ only in their note form a series, which keeps the first note. The references include the
// resourceVersion, so a changed object starts a new Event. The second report of a series is written at once. Later
// ones are only counted, until the series ends or is refreshed.
type Reporter struct {
	rt         *Runtime
	client     client.Client
	controller string
	flushes    *Queue[Report]

	mu sync.Mutex
	// recent maps a Report without its note to its *series.
	recent *lru.Cache
}

// series is an Event and its repeats.
type series struct {
	event               *eventsv1.Event
	count, countWritten int32
	observed, written   time.Time
}

// Reporter returns a reporter for a controller, such as "default-scheduler". Call it before Run.
func (r *Runtime) Reporter(c client.Client, controller string) *Reporter {
	reporter := &Reporter{rt: r, client: c, controller: controller, recent: lru.New(rememberedEvents)}
	reporter.flushes = NewQueue(r, controller+" events", reporter.flush)
	return reporter
}

// Report records an Event, or a repeat of a recent one.
func (r *Reporter) Report(ctx context.Context, report Report) {
	if event := r.observe(report); event != nil {
		r.write(ctx, event)
	}
}

// observe counts a report, and returns the Event to write now, if any.
func (r *Reporter) observe(report Report) *eventsv1.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, key := r.rt.clock.Now(), report
	key.Note = ""
	s := r.lookUp(key)
	if s == nil || now.Sub(s.observed) >= seriesTimeout {
		s = &series{event: r.newEvent(report, now)}
		r.recent.Add(key, s)
	}
	s.count++
	s.observed = now
	if s.count <= 2 {
		return s.take(now)
	}
	r.flushes.AddAt(key, s.due())
	return nil
}

// flush writes a series' count once it is due.
func (r *Reporter) flush(ctx context.Context, key Report) error {
	var event *eventsv1.Event
	r.mu.Lock()
	if s := r.lookUp(key); s != nil && s.count > s.countWritten {
		if now := r.rt.clock.Now(); now.Before(s.due()) {
			r.flushes.AddAt(key, s.due())
		} else {
			event = s.take(now)
		}
	}
	r.mu.Unlock()
	if event != nil {
		r.write(ctx, event)
	}
	return nil
}

func (r *Reporter) lookUp(key Report) *series {
	if s, found := r.recent.Get(key); found {
		return s.(*series)
	}
	return nil
}

func (r *Reporter) newEvent(report Report, now time.Time) *eventsv1.Event {
	event := &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(report.Regarding.Namespace, metav1.NamespaceDefault), Name: r.rt.events.name(report.Regarding, now),
		},
		Regarding: report.Regarding, Type: report.Type, Reason: report.Reason, Action: report.Action, Note: report.Note,
		EventTime: metav1.NewMicroTime(now), ReportingController: r.controller, ReportingInstance: r.controller + "-" + reportingHost,
	}
	if report.Related != (corev1.ObjectReference{}) {
		event.Related = &report.Related
	}
	return event
}

func (r *Reporter) write(ctx context.Context, event *eventsv1.Event) {
	var err error
	if event.Series != nil {
		_, err = client.Edit(ctx, r.client, event, func(live *eventsv1.Event) bool {
			live.Series = event.Series
			return true
		})
	}
	if event.Series == nil || apierrors.IsNotFound(err) {
		_, err = client.Create(ctx, r.client, event)
	}
	r.rt.logDropped(ctx, event.Regarding, event.Reason, err)
}

// due returns when the repeats that have only been counted must be written.
func (s *series) due() time.Time {
	end, refresh := s.observed.Add(seriesTimeout), s.written.Add(seriesRefresh)
	if refresh.Before(end) {
		return refresh
	}
	return end
}

// take returns the Event with its count so far, and notes that count as written.
func (s *series) take(now time.Time) *eventsv1.Event {
	s.countWritten, s.written = s.count, now
	event := *s.event
	if s.count > 1 {
		event.Series = &eventsv1.EventSeries{Count: s.count, LastObservedTime: metav1.NewMicroTime(s.observed)}
	}
	return &event
}
