package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/web/view"
)

// longestWait is the timeout of a long poll for changes. The page takes a much longer silence to mean that the program hangs.
const longestWait = 3 * time.Second

// badRequest is an error that gets status 400.
type badRequest struct{ error }

// screen is everything that the page draws, from one reading. It has the requested view or, if that view
// needs a subject and has none, the graph from which to choose one.
type screen struct {
	Overview overview `json:"overview"`
	// Namespace is the one that is shown, or "" for all.
	Namespace string `json:"namespace"`
	// Absence says why nothing is seen there, unless the namespace is simply empty.
	Absence string       `json:"absence,omitempty"`
	Graph   *view.Graph  `json:"graph,omitempty"`
	Plan    *view.Plan   `json:"plan,omitempty"`
	Why     *view.Why    `json:"why,omitempty"`
	Audit   *view.Audit  `json:"audit,omitempty"`
	Replay  *view.Replay `json:"replay,omitempty"`
	Detail  *view.Detail `json:"detail,omitempty"`
	// Candidates and Survey come with the graph of an unfiltered Plan or Why view that has no subject.
	Candidates *view.Candidates `json:"candidates,omitempty"`
	Survey     *view.Survey     `json:"survey,omitempty"`
	// SubjectGone means that the object or release which the view is about does not exist.
	SubjectGone bool `json:"subjectGone,omitempty"`
}

func viewRoutes(sourceFor func(*http.Request) (*Source, error)) *http.ServeMux {
	routes := http.NewServeMux()
	routes.Handle("GET /api/screen", answer(func(r *http.Request) (screen, error) {
		source, err := sourceFor(r)
		if err != nil {
			return screen{}, err
		}
		return source.screen(r)
	}))
	routes.Handle("GET /api/news", answer(func(r *http.Request) (string, error) {
		source, err := sourceFor(r)
		if err != nil {
			return "", err
		}
		return source.awaitChange(r), nil
	}))
	return routes
}

// answer serves a function's result as JSON, or its error as text.
func answer[T any](compute func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := compute(r)
		var body []byte
		if err == nil {
			body, err = json.Marshal(result)
		}
		switch {
		case errors.As(err, &badRequest{}):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body) // A page that has gone needs no answer.
		}
	})
}

// awaitChange is a long poll: it returns the source's version once that differs from the one in the request.
func (s *Source) awaitChange(r *http.Request) string {
	version, changed := s.watch()
	if s.tag(version) == r.URL.Query().Get("version") {
		select {
		case <-changed:
		case <-r.Context().Done():
		case <-time.After(longestWait):
		}
		version, _ = s.watch()
	}
	return s.tag(version)
}

// number parses a non-negative query parameter. It returns -1 if the parameter is absent.
func number(query url.Values, name string) (int, error) {
	if !query.Has(name) {
		return -1, nil
	}
	n, err := strconv.Atoi(query.Get(name))
	if err != nil || n < 0 {
		return 0, badRequest{fmt.Errorf("%s=%q is not a whole number", name, query.Get(name))}
	}
	return n, nil
}

// question is the query of the page's own URL.
type question struct {
	url.Values
	tab, policy   string
	step, episode int
	release       view.Release
	unfolding     view.Unfolding
}

func parseQuestion(query url.Values) (question, error) {
	q := question{
		Values: query, tab: cmp.Or(query.Get("view"), "graph"), policy: cmp.Or(query.Get("cascade"), view.Policies[0]),
		unfolding: view.Unfolding{Selected: query.Get("selected"), Opened: query["unfold"]},
	}
	var stepErr, episodeErr error
	q.step, stepErr = number(query, "step")
	q.episode, episodeErr = number(query, "episode")
	q.release.Namespace, q.release.Name, _ = strings.Cut(query.Get("release"), "/")
	switch tabs := []string{"graph", "plan", "why", "audit", "timeline"}; {
	case !slices.Contains(tabs, q.tab):
		return q, badRequest{fmt.Errorf("view=%q is none of %v", q.tab, tabs)}
	case !slices.Contains(view.Policies, q.policy):
		return q, badRequest{fmt.Errorf("cascade=%q is none of %v", q.policy, view.Policies)}
	case query.Has("release") && q.release.Name == "":
		return q, badRequest{fmt.Errorf("release=%q is not NAMESPACE/NAME", query.Get("release"))}
	}
	return q, cmp.Or(stepErr, episodeErr)
}

func (s *Source) screen(r *http.Request) (screen, error) {
	q, err := parseQuestion(r.URL.Query())
	if err != nil {
		return screen{}, err
	}
	var now *reading
	if q.tab == "plan" || q.tab == "why" {
		now = s.readWithReleases(r.Context(), q.release.Name)
	} else {
		now = s.read()
	}
	shown := screen{Overview: s.overview(now), Namespace: q.Get("namespace")}
	if !q.Has("namespace") {
		shown.Namespace = shown.Overview.Opening
	}
	shown.Absence = now.Absence(shown.Namespace, s.history.Episodes)
	s.draw(&shown, now, q)
	if selected := now.Get(types.UID(q.unfolding.Selected)); selected != nil {
		detail, err := now.Detail(selected, s.whole(r.Context(), selected))
		if err != nil {
			return screen{}, err
		}
		shown.Detail = &detail
	}
	return shown, nil
}

// draw adds the view that was asked for to a screen.
func (s *Source) draw(shown *screen, now *reading, q question) {
	subject := now.Get(types.UID(q.Get("object")))
	shown.SubjectGone = subject == nil && q.Get("object") != ""
	if q.tab == "plan" && (subject != nil || q.Has("release")) {
		var missing error
		shown.Plan, missing = now.Plan(view.Target{Object: subject, Release: q.release}, q.policy, q.step, q.unfolding)
		shown.SubjectGone = missing != nil
	}
	switch {
	case shown.Plan != nil:
	case q.tab == "why" && subject != nil:
		shown.Why = new(now.Why(subject, q.unfolding))
	case q.tab == "audit":
		shown.Audit = new(now.Audit(shown.Namespace, q.unfolding))
	case q.tab == "timeline":
		shown.Replay = new(now.Replay(s.history.Episodes(shown.Namespace), q.episode, q.step, q.unfolding))
	default:
		shown.Graph = new(now.Graph(view.Filter{
			Namespace: shown.Namespace, Kind: q.Get("kind"), Search: q.Get("search"), Family: subject,
			Links: q.Has("links"), Unrelated: q.Has("unrelated"), HideDefaults: s.options.lesson != nil,
		}, q.unfolding))
	}
	switch {
	case shown.Graph == nil, q.Has("kind"), q.Has("search"):
	case q.tab == "plan":
		shown.Candidates = new(now.Candidates(shown.Namespace))
	case q.tab == "why":
		shown.Survey = new(now.Survey(shown.Namespace, q.unfolding))
	}
}
