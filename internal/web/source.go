package web

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/audit"
	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/live"
	"kinship.dev/kinship/internal/analysis/timeline"
	"kinship.dev/kinship/internal/analysis/tree"
	"kinship.dev/kinship/internal/analysis/why"
	"kinship.dev/kinship/internal/web/lesson"
	"kinship.dev/kinship/internal/web/view"
)

// Options say how a source is presented.
type Options struct {
	// Title names the cluster or dump.
	Title string
	// Namespace is the user's default namespace. The web UI opens on it if Insist is set, on all namespaces if All is set,
	// and otherwise on the one that view.Moment.Opening picks.
	Namespace   string
	Insist, All bool
	// lesson, if set, is told of each change. It hides the default objects of every namespace, and is shown beside the graph.
	lesson *lesson.Session
	// KubectlFlags select the cluster in suggested commands. If they may not, the commands get unknownContext too.
	KubectlFlags []string
}

// unknownContext makes a command fail until the user has named a context, so that it cannot reach the current one by accident.
const unknownContext = "NAME-THE-CONTEXT"

// Source is a cluster or a dump that the web UI shows.
type Source struct {
	options Options
	// id distinguishes this source's versions from those of the source that it replaced.
	id string
	// mirror is nil for a dump.
	mirror  *live.Mirror
	history timeline.Log

	mu     sync.Mutex
	latest *reading
}

// reading is a source at one version.
type reading struct {
	*view.Moment
	version int
	state   live.State
}

// Dump returns the source for a snapshot.
func Dump(snap *snapshot.Snapshot, options Options) *Source {
	if !slices.Contains(options.KubectlFlags, "--context") {
		options.KubectlFlags = append(slices.Clip(options.KubectlFlags), "--context", unknownContext)
	}
	return &Source{options: options, id: rand.Text(), latest: &reading{Moment: view.NewMoment(snap, nil, options.KubectlFlags)}}
}

// Follow reads a cluster, and watches it until Stop.
func Follow(ctx context.Context, config *rest.Config, options Options) (_ *Source, err error) {
	if len(options.KubectlFlags) == 0 {
		options.KubectlFlags = []string{"--context", unknownContext}
	}
	s := &Source{options: options, id: rand.Text()}
	s.mirror, err = live.Follow(ctx, config, live.Options{Namespace: options.Namespace, Needs: snapshot.Needs{Bodies: needsBody}},
		func(before, after *snapshot.Object, version string) {
			s.history.Record(before, after, version, time.Now())
			if options.lesson != nil && before == nil {
				options.lesson.SawCreated(after)
			}
		})
	return s, err
}

// Note puts a line of text in the timeline, after the change with a revision.
func (s *Source) Note(revision uint64, text string) { s.history.Note(revision, text) }

func needsBody(kind *snapshot.Kind) bool {
	return tree.NeedsBody(kind) || links.NeedsBody(kind) || plan.Needs(nil).Bodies(kind) || why.NeedsBody(kind) || audit.NeedsBody(kind)
}

// Stop ends the watches, if there are any.
func (s *Source) Stop() {
	if s.mirror != nil {
		s.mirror.Stop()
	}
}

// watch returns the source's version, and a channel that is closed when it changes. For a dump the channel is nil.
func (s *Source) watch() (int, <-chan struct{}) {
	if s.mirror == nil {
		return 0, nil
	}
	return s.mirror.Version()
}

func (s *Source) tag(version int) string { return s.id + "." + strconv.Itoa(version) }

// read returns the source's current state. It builds a snapshot only on demand.
func (s *Source) read() *reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	if version, _ := s.watch(); s.latest == nil || s.latest.version != version {
		var before *view.Moment
		if s.latest != nil {
			before = s.latest.Moment
		}
		state := s.mirror.State()
		s.latest = &reading{view.NewMoment(state.Snapshot, before, s.options.KubectlFlags), version, state}
	}
	return s.latest
}

// fetchTimeout bounds the reads that a screen makes beside the watches.
const fetchTimeout = 5 * time.Second

// readWithReleases is read for a view that depends on what Helm has stored. release may be empty.
func (s *Source) readWithReleases(ctx context.Context, release string) *reading {
	if now := s.read(); s.mirror != nil && now.state.Lost == nil {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		s.mirror.ReadReleases(ctx, now.Snapshot, release)
	}
	return s.read()
}

// whole returns an object with its body, if that can be fetched. It never fetches a Secret's body.
func (s *Source) whole(ctx context.Context, obj *snapshot.Object) *snapshot.Object {
	if s.mirror == nil || obj.HasBody() || obj.Is(snapshot.Secret) {
		return obj
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	if whole, err := s.mirror.Whole(ctx, obj); err == nil {
		return whole
	}
	return obj // The panel says that the body is missing.
}

// overview is what the page shows around every view.
type overview struct {
	Version    string       `json:"version"`
	Title      string       `json:"title"`
	Live       bool         `json:"live"`
	Lessons    bool         `json:"lessons,omitempty"`
	Objects    int          `json:"objects"`
	Namespaces []view.Tally `json:"namespaces"`
	Opening    string       `json:"opening"`
	// UnknownContext is the placeholder in suggested commands, if they have one.
	UnknownContext string `json:"unknownContext,omitempty"`
	// Lost is the error if the cluster does not answer, and Gaps lists what else cannot be seen.
	Lost string   `json:"lost,omitempty"`
	Gaps []string `json:"gaps"`
}

func (s *Source) overview(now *reading) overview {
	o := overview{
		Version: s.tag(now.version), Title: s.options.Title, Live: s.mirror != nil, Lessons: s.options.lesson != nil,
		Objects: len(now.Objects()), Namespaces: now.Namespaces(), Opening: s.options.Namespace, Gaps: []string{},
	}
	if slices.Contains(s.options.KubectlFlags, unknownContext) {
		o.UnknownContext = unknownContext
	}
	if s.options.All {
		o.Opening = ""
	} else if !s.options.Insist {
		o.Opening = now.Opening(s.options.Namespace)
	}
	if now.state.Lost != nil {
		o.Lost = now.state.Lost.Error()
		return o
	}
	o.Gaps = append(o.Gaps, now.DescribeGaps()...)
	if unwatched := now.state.Unwatched; len(unwatched) > 0 {
		o.Gaps = append(o.Gaps, "watching "+strings.Join(unwatched, ", ")+" fails, so they may be 30 s out of date")
	}
	if now.Partial() {
		o.Gaps = append(o.Gaps, "the dump may be partial; if it omits nothing, add --complete")
	}
	return o
}
