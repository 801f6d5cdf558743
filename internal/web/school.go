package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/base/shell"
	"kinship.dev/kinship/internal/web/lesson"
)

// School runs the lessons. Each gets its cluster when it is first opened. Those are the only clusters to
// which the page can write, and then only what a lesson's file says.
type School struct {
	// life ends the watches.
	life    context.Context
	lessons []*lesson.Lesson
	// folder holds a kubeconfig for each lesson.
	folder          string
	writeKubeconfig func(path string, config *rest.Config) error

	mu      sync.Mutex
	classes map[string]*class
}

type class struct {
	session    *lesson.Session
	source     *Source
	kubeconfig string
}

// NewSchool returns a School in which no lesson has begun.
func NewSchool(ctx context.Context, lessons []*lesson.Lesson, folder string, writeKubeconfig func(string, *rest.Config) error) *School {
	return &School{life: ctx, lessons: lessons, folder: folder, writeKubeconfig: writeKubeconfig, classes: map[string]*class{}}
}

// Stop ends every lesson's cluster.
func (s *School) Stop() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.classes {
		err = errors.Join(err, s.dismiss(id))
	}
	return err
}

func (s *School) dismiss(id string) error {
	c := s.classes[id]
	if c == nil {
		return nil
	}
	delete(s.classes, id)
	c.source.Stop()
	return c.session.Stop()
}

// classFor needs the lock. Without an ID it gives the first lesson.
func (s *School) classFor(id string) (*lesson.Lesson, *class, error) {
	i := slices.IndexFunc(s.lessons, func(l *lesson.Lesson) bool { return l.ID == id || id == "" })
	if i < 0 {
		return nil, nil, badRequest{fmt.Errorf("there is no lesson %q", id)}
	}
	l := s.lessons[i]
	if c := s.classes[l.ID]; c != nil {
		return l, c, nil
	}
	kubeconfig := filepath.Join(s.folder, l.ID)
	session, err := lesson.Start(s.life, l, kubeconfig)
	if err != nil {
		return nil, nil, err
	}
	c := &class{session: session, kubeconfig: kubeconfig}
	if err = s.writeKubeconfig(kubeconfig, session.Config()); err == nil {
		c.source, err = Follow(s.life, session.Config(), Options{
			Title: "a throw-away cluster", Namespace: l.Namespace, Insist: true, lesson: true,
			KubectlFlags: []string{"--kubeconfig", c.kubeconfig},
		})
	}
	if err != nil {
		return nil, nil, errors.Join(err, session.Stop())
	}
	s.classes[l.ID] = c
	return l, c, nil
}

func (s *School) sourceFor(r *http.Request) (*Source, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, c, err := s.classFor(r.URL.Query().Get("lesson"))
	if err != nil {
		return nil, err
	}
	return c.source, nil
}

// blackboard is the open page of a lesson.
type blackboard struct {
	Lessons []lessonTitle `json:"lessons"`
	ID      string        `json:"id"`
	Page    lesson.Shown  `json:"page"`
	// Connect is the command that takes a terminal's kubectl to the lesson's cluster.
	Connect string `json:"connect"`
}

type lessonTitle struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

func (s *School) addRoutes(routes *http.ServeMux) {
	routes.Handle("GET /api/lesson", s.after(func(*http.Request, string, *class) error { return nil }))
	routes.Handle("POST /api/lesson/reset", s.after(func(_ *http.Request, id string, _ *class) error { return s.dismiss(id) }))
	routes.Handle("POST /api/lesson/next", s.after(func(r *http.Request, _ string, c *class) error {
		query := r.URL.Query()
		if query.Get("page") != strconv.Itoa(c.session.Shown().Number) {
			return nil // A second click, or a second tab, must not do what the reader has not seen.
		}
		// A step that has begun is finished, even if the page is closed.
		if err := c.session.Next(s.life, query.Has("done")); err != nil {
			return badRequest{fmt.Errorf("the cluster is not as the lesson expects: %w", err)}
		}
		return nil
	}))
}

// after returns the handler that acts on a lesson, and answers with its open page.
func (s *School) after(act func(r *http.Request, id string, c *class) error) http.Handler {
	return answer(func(r *http.Request) (blackboard, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		l, c, err := s.classFor(r.URL.Query().Get("lesson"))
		if err == nil {
			err = act(r, l.ID, c)
		}
		if err == nil {
			_, c, err = s.classFor(l.ID)
		}
		if err != nil {
			return blackboard{}, err
		}
		board := blackboard{ID: l.ID, Page: c.session.Shown(), Connect: "export KUBECONFIG=" + shell.Quote(c.kubeconfig)}
		for _, l := range s.lessons {
			board.Lessons = append(board.Lessons, lessonTitle{l.ID, l.Title})
		}
		return board, nil
	})
}
