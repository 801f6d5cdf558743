package live

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

func versioned(name, version string) string {
	return fmt.Sprintf(`{"metadata": {"name": %q, "uid": %[1]q, "namespace": "shop", "resourceVersion": %q}}`, name, version)
}

// watched is a server with only ConfigMaps, whose every list and watch the test answers.
type watched struct {
	*Mirror
	t              *testing.T
	lists, watches chan reply
	changes        chan string
}

func follow(t *testing.T, namespace string, first reply) *watched {
	w := &watched{t: t, lists: make(chan reply, 1), watches: make(chan reply), changes: make(chan string, 100)}
	w.lists <- first
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		discovery := script{"/api": {{body: `{"versions": ["v1"]}`}}, "/apis": {{body: "{}"}}, "/api/v1": {resources("v1", "ConfigMap")}}
		discovery["/version"] = []reply{{body: "{}"}}
		answer, fixed := discovery[r.URL.Path]
		if !fixed {
			select {
			case next := <-map[bool]chan reply{false: w.lists, true: w.watches}[r.URL.Query().Has("watch")]:
				answer = []reply{next}
			case <-r.Context().Done():
				return
			}
		}
		out.Header().Set("Content-Type", "application/json")
		out.WriteHeader(max(answer[0].code, http.StatusOK))
		fmt.Fprint(out, answer[0].body)
	}))
	t.Cleanup(server.Close)
	var err error
	config, opts := &rest.Config{Host: server.URL}, Options{Namespace: namespace}
	w.Mirror, err = Follow(t.Context(), config, opts, func(before, after *snapshot.Object, version string) {
		switch {
		case before == nil:
			w.changes <- "+" + after.Name + "@" + version
		case after == nil:
			w.changes <- "-" + before.Name + "@" + version
		default:
			w.changes <- "~" + after.Name + "@" + version
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Stop)
	return w
}

// expect waits until the mirror holds these objects, with or without a gap, and checks what it has reported.
func (w *watched) expect(objects []string, gap bool, changes ...string) {
	w.t.Helper()
	for {
		_, changed := w.Version()
		snap := w.State().Snapshot
		var held []string
		for _, obj := range snap.Objects() {
			held = append(held, obj.Name)
		}
		if slices.Equal(held, objects) && (len(snap.DescribeGaps()) > 0) == gap {
			break
		}
		<-changed
	}
	var reported []string
	for len(w.changes) > 0 {
		reported = append(reported, <-w.changes)
	}
	if slices.Sort(reported); !slices.Equal(reported, changes) {
		w.t.Errorf("reported %q, want %q", reported, changes)
	}
}

var expired = reply{body: `{"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}}`}

func TestAMirrorFollowsAWatchAndFindsWhatItMissed(t *testing.T) {
	w := follow(t, "", page("", versioned("a", "1"), versioned("b", "2")))
	w.expect([]string{"a", "b"}, false)
	w.watches <- reply{body: `{"type": "ADDED", "object": ` + versioned("c", "3") + `}
		{"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "4"}}}
		{"type": "DELETED", "object": ` + versioned("a", "5") + `}`}
	w.expect([]string{"b", "c"}, false, "+c@3", "-a@5")
	w.watches <- expired
	w.lists <- page("", versioned("c", "7"), versioned("d", "8"))
	w.expect([]string{"c", "d"}, false, "+d@", "-b@", "~c@")
}

func TestAMirrorTakesNoFailureForADelete(t *testing.T) {
	w := follow(t, "", page("", versioned("a", "1")))
	w.watches <- expired
	w.lists <- broken
	w.expect([]string{"a"}, true)
	w.lists <- forbidden
	w.expect(nil, true)
	w.lists <- page("", versioned("a", "1"))
	w.expect([]string{"a"}, false)
}

func TestAMirrorReportsWhatANarrowerListHidOnceItIsListedAgain(t *testing.T) {
	w := follow(t, "other", page("", versioned("a", "1")))
	w.watches <- expired
	for _, answer := range []reply{broken, broken, broken, page("")} { // Everywhere and in the namespace, twice.
		w.lists <- answer
	}
	w.expect(nil, true)
	w.lists <- page("", versioned("b", "2"))
	w.expect([]string{"b"}, false, "+b@", "-a@")
}

func TestAMirrorSaysWhenItCannotWatch(t *testing.T) {
	w := follow(t, "", page(""))
	w.watches <- broken
	w.lists <- page("")
	w.watches <- broken
	for _, changed := w.Version(); !slices.Equal(w.State().Unwatched, []string{"configmaps"}); _, changed = w.Version() {
		<-changed
	}
}
