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
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/web/view"
)

// longestWait is the timeout of a long poll for changes.
const longestWait = 25 * time.Second

// badRequest is an error that gets status 400.
type badRequest struct{ error }

// screen is everything that the page draws, from one reading. It has the requested view or, if that view
// needs a subject and has none, the graph from which to choose one.
type screen struct {
	Overview overview `json:"overview"`
	// Namespace is the one that is shown, or "" for all.
	Namespace string       `json:"namespace"`
	Graph     *view.Graph  `json:"graph,omitempty"`
	Plan      *view.Plan   `json:"plan,omitempty"`
	Why       *view.Why    `json:"why,omitempty"`
	Audit     *view.Audit  `json:"audit,omitempty"`
	Replay    *view.Replay `json:"replay,omitempty"`
	Detail    *view.Detail `json:"detail,omitempty"`
	// SubjectGone means that the object which the view is about does not exist.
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

// screen builds the screen for the query parameters of the page's own URL.
func (s *Source) screen(r *http.Request) (screen, error) {
	query, now := r.URL.Query(), s.read()
	step, stepErr := number(query, "step")
	episode, episodeErr := number(query, "episode")
	if err := cmp.Or(stepErr, episodeErr); err != nil {
		return screen{}, err
	}
	policy := cmp.Or(query.Get("cascade"), view.Policies[0])
	if !slices.Contains(view.Policies, policy) {
		return screen{}, badRequest{fmt.Errorf("cascade=%q is none of %v", policy, view.Policies)}
	}
	shown := screen{Overview: s.overview(now), Namespace: query.Get("namespace")}
	if !query.Has("namespace") {
		shown.Namespace = shown.Overview.Opening
	}
	subject := now.Get(types.UID(query.Get("object")))
	shown.SubjectGone = subject == nil && query.Get("object") != ""
	unfolding := view.Unfolding{Selected: query.Get("selected"), Opened: query["unfold"]}
	switch tab := cmp.Or(query.Get("view"), "graph"); {
	case tab == "plan" && subject != nil:
		shown.Plan = new(now.Plan(subject, policy, step, unfolding))
	case tab == "why" && subject != nil:
		shown.Why = new(now.Why(subject, unfolding))
	case tab == "audit":
		shown.Audit = new(now.Audit(shown.Namespace, unfolding))
	case tab == "timeline":
		shown.Replay = new(now.Replay(s.history.Episodes(shown.Namespace), episode, step, unfolding))
	case tab == "graph", tab == "plan", tab == "why":
		shown.Graph = new(now.Graph(view.Filter{
			Namespace: shown.Namespace, Kind: query.Get("kind"), Search: query.Get("search"), Family: subject,
			Links: query.Has("links"), Unrelated: query.Has("unrelated"), HideDefaults: s.options.lesson,
		}, unfolding))
	default:
		return screen{}, badRequest{fmt.Errorf("view=%q is none of graph, plan, why, audit and timeline", tab)}
	}
	if selected := now.Get(types.UID(unfolding.Selected)); selected != nil {
		detail, err := now.Detail(selected, s.whole(r.Context(), selected))
		if err != nil {
			return screen{}, err
		}
		shown.Detail = &detail
	}
	return shown, nil
}
