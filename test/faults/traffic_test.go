//go:build e2e

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	trafficSelector = "traffic"
	// lastObject is written when the clients have stopped, and tells the watchers that they have seen all.
	lastObject = "last"
)

// traffic is clients that contend for a few ConfigMaps through any replica, and watchers of those.
type traffic struct {
	t         *testing.T
	namespace string
	replicas  []api
	started   time.Time
	values    atomic.Int64

	stopClients       context.CancelFunc
	clients, watchers sync.WaitGroup
	watching          atomic.Int32

	mu sync.Mutex
	history
	// known is the last that any client saw of each key.
	known     [keys]sighting
	surprises []error
}

// startTraffic starts clients that each rest for up to pace between requests.
func startTraffic(t *testing.T, seed uint64, namespace string, replicas []api, pace time.Duration) *traffic {
	ctx, stop := context.WithCancel(t.Context())
	tr := &traffic{t: t, namespace: namespace, replicas: replicas, started: time.Now(), stopClients: stop}
	t.Cleanup(func() {
		tr.clients.Wait()
		tr.watchers.Wait()
	})
	// One watcher stays with each replica, and one more keeps moving.
	for i := range len(replicas) + 1 {
		tr.watching.Add(1)
		tr.watchers.Go(func() {
			defer tr.watching.Add(-1)
			tr.watch(rand.New(rand.NewPCG(seed, uint64(100+i))), i)
		})
	}
	for i := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 1+i))
		tr.clients.Go(func() {
			for ctx.Err() == nil {
				verb := pick(random, verbGet, verbList, verbCreate, verbUpdate, verbUpdate, verbPatch, verbDelete)
				if _, err := tr.send(pick(random, replicas...), verb, random.IntN(keys)); err != nil {
					time.Sleep(20 * time.Millisecond)
				}
				time.Sleep(time.Duration(random.Float64() * float64(pace)))
			}
		})
	}
	return tr
}

func (tr *traffic) manifest(name string, revision int64, value int) fields {
	meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{trafficSelector: "yes"}}
	if revision > 0 {
		meta.ResourceVersion = fmt.Sprint(revision)
	}
	return configMaps.manifest(meta, fields{"data": fields{"value": fmt.Sprint(value)}})
}

// send makes one request, and records it unless it had no effect and returned no information.
func (tr *traffic) send(to api, verb verb, key int) (operation, error) {
	tr.mu.Lock()
	base := tr.known[key]
	tr.mu.Unlock()
	op := operation{verb: verb, key: key}
	if op.writes() && base.value == 0 {
		op.verb = verbCreate
	}
	if op.writes() && op.verb != verbCreate {
		op.base = base.value
	}
	if op.writes() && op.verb != verbDelete {
		op.value = int(tr.values.Add(1))
	}
	op.called = time.Since(tr.started)
	answer, err := tr.perform(to.within(3*time.Second), op, base.revision)
	op.answered = time.Since(tr.started)

	tr.mu.Lock()
	defer tr.mu.Unlock()
	switch code := codeOf(err); {
	case code == http.StatusOK:
		op.outcome, op.revision = succeeded, answer.Meta.Revision
		for _, obj := range answer.Items {
			if key, s, ok := sight(obj); ok {
				op.read[key], tr.known[key], tr.sightings = s.value, s, append(tr.sightings, s)
			}
		}
	case code == http.StatusNotFound && op.verb != verbList:
		op.outcome, tr.known[key] = absent, sighting{}
	case code == http.StatusConflict && op.writes(), code == http.StatusUnprocessableEntity && op.verb == verbPatch:
		op.outcome = refused
	case code != 0 && code < http.StatusInternalServerError && code != http.StatusTooManyRequests:
		tr.surprises = append(tr.surprises, err)
		return op, err
	case op.writes() && !errors.Is(err, syscall.ECONNREFUSED):
		op.outcome = unknown
		tr.operations = append(tr.operations, op)
		return op, err
	default:
		return op, err
	}
	tr.operations = append(tr.operations, op)
	return op, nil
}

// perform returns any answer as a list, which has a revision if that says when the operation took effect.
func (tr *traffic) perform(to api, op operation, baseRevision int64) (answer listing, err error) {
	name, obj := fmt.Sprint("key-", op.key), &object{}
	path := configMaps.at(tr.namespace, name)
	switch op.verb {
	case verbList:
		return to.list(configMaps, tr.namespace, trafficSelector)
	case verbDelete:
		return answer, to.do(http.MethodDelete, path, fields{"preconditions": fields{"resourceVersion": fmt.Sprint(baseRevision)}}, nil)
	case verbGet:
		return listing{Items: []*object{obj}}, to.get(path, obj)
	case verbCreate:
		obj, err = to.post(configMaps, tr.namespace, tr.manifest(name, 0, op.value))
	case verbUpdate:
		err = to.do(http.MethodPut, path, tr.manifest(name, baseRevision, op.value), obj)
	case verbPatch:
		err = to.do(http.MethodPatch, path, []fields{
			{"op": "test", "path": "/data/value", "value": fmt.Sprint(op.base)},
			{"op": "replace", "path": "/data/value", "value": fmt.Sprint(op.value)},
		}, obj)
	}
	answer.Meta.Revision, answer.Items = obj.Meta.Revision, []*object{obj}
	return answer, err
}

func sight(obj *object) (key int, s sighting, isKey bool) {
	key, err := strconv.Atoi(strings.TrimPrefix(obj.Meta.Name, "key-"))
	value, _ := strconv.Atoi(obj.Data.Value) // A value that is lost reads as no object.
	return key, sighting{value, obj.Meta.UID, obj.Meta.Revision}, err == nil
}

// watch does as an informer does: it resumes from its last event, and lists again only when told to.
func (tr *traffic) watch(random *rand.Rand, replica int) {
	ctx := tr.t.Context()
	var s *stream
	for done := false; !done && ctx.Err() == nil; {
		from, left := pick(random, tr.replicas...), 1+random.IntN(30)
		if replica < len(tr.replicas) {
			from, left = tr.replicas[replica], -1
		}
		var err error
		if s == nil {
			s, done, err = tr.relist(from)
		} else {
			err = from.watch(ctx, configMaps.in(tr.namespace), trafficSelector, s.until, func(event string, obj json.RawMessage) bool {
				done = tr.note(s, event, obj)
				left--
				return !done && left != 0
			})
		}
		if codeOf(err) == http.StatusGone {
			s = nil
		}
		if err != nil {
			time.Sleep(20 * time.Millisecond)
		}
	}
}

func (tr *traffic) relist(from api) (s *stream, done bool, err error) {
	op, err := tr.send(from, verbList, 0)
	if err != nil {
		return nil, false, err
	}
	s = &stream{from: op.revision, until: op.revision, initial: op.read}
	// If the last object is older than this list, no event will show it.
	var last object
	err = from.within(3*time.Second).get(configMaps.at(tr.namespace, lastObject), &last)
	if err != nil && codeOf(err) != http.StatusNotFound {
		return nil, false, err
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.streams = append(tr.streams, s)
	return s, last.Meta.Revision > 0 && last.Meta.Revision <= s.from, nil
}

func (tr *traffic) note(s *stream, event string, text json.RawMessage) (done bool) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	var obj object
	if err := json.Unmarshal(text, &obj); err != nil {
		tr.surprises = append(tr.surprises, err)
	}
	s.until = obj.Meta.Revision
	key, seen, isKey := sight(&obj)
	if isKey {
		s.changes = append(s.changes, change{event, key, seen.value, seen.revision, time.Since(tr.started)})
		if event != "DELETED" {
			tr.sightings = append(tr.sightings, seen)
		}
	}
	return !isKey
}

// tally counts what a history has shown.
type tally struct{ operations, acknowledged, unknown, events, streams int }

func (tr *traffic) tally() (count tally) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, op := range tr.operations {
		if op.outcome == unknown {
			count.unknown++
		} else if op.outcome == succeeded && op.writes() {
			count.acknowledged++
		}
	}
	for _, s := range tr.streams {
		count.events += len(s.changes)
	}
	count.operations, count.streams = len(tr.operations), len(tr.streams)
	return count
}

func (c *tally) add(more tally) {
	c.operations += more.operations
	c.acknowledged += more.acknowledged
	c.unknown += more.unknown
	c.events += more.events
	c.streams += more.streams
}

func (c tally) String() string {
	return fmt.Sprintf("%d operations (%d acknowledged writes, %d of unknown outcome), %d events in %d watches",
		c.operations, c.acknowledged, c.unknown, c.events, c.streams)
}

// awaitWrites returns when that many more have been acknowledged.
func (tr *traffic) awaitWrites(more int) {
	tr.t.Helper()
	want := tr.tally().acknowledged + more
	eventually(tr.t, "the clients", func() error {
		if missing := want - tr.tally().acknowledged; missing > 0 {
			return fmt.Errorf("%d more writes should be acknowledged", missing)
		}
		return nil
	})
}

func (tr *traffic) stop() {
	tr.stopClients()
	tr.clients.Wait()
}

// check ends the traffic with a list from every replica, and judges the whole.
func (tr *traffic) check() tally {
	t := tr.t
	t.Helper()
	tr.stop()
	for _, replica := range tr.replicas {
		eventually(t, "the last list", func() error {
			_, err := tr.send(replica, verbList, 0)
			return err
		})
	}
	eventually(t, "the last write", func() error {
		_, err := tr.replicas[0].within(10*time.Second).post(configMaps, tr.namespace, tr.manifest(lastObject, 0, 0))
		if codeOf(err) == http.StatusConflict {
			return nil
		}
		return err
	})
	judge := func() {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		must(t, errors.Join(tr.surprises...))
		must(t, tr.history.check())
	}
	// A store that has lost writes may never get as far as its watchers have.
	judge()
	eventually(t, "the watchers", func() error {
		if behind := tr.watching.Load(); behind > 0 {
			return fmt.Errorf("%d have not seen the last write", behind)
		}
		return nil
	})
	judge()
	return tr.tally()
}
