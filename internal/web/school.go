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

// School runs the lessons. Each gets its own cluster when it is first opened. The web UI can write only to
// those clusters, and only the actions in the lesson's file.
type School struct {
	// life is the context whose end stops the watches.
	life    context.Context
	lessons []*lesson.Lesson
	// folder holds a kubeconfig for each lesson.
	folder          string
	writeKubeconfig func(path string, config *rest.Config) error

	mu      sync.Mutex
	running map[string]*runningLesson
}

// runningLesson is a lesson that has been started.
type runningLesson struct {
	session    *lesson.Session
	source     *Source
	kubeconfig string
}

// NewSchool returns a School in which no lesson has begun.
func NewSchool(ctx context.Context, lessons []*lesson.Lesson, folder string, writeKubeconfig func(string, *rest.Config) error) *School {
	return &School{life: ctx, lessons: lessons, folder: folder, writeKubeconfig: writeKubeconfig, running: map[string]*runningLesson{}}
}

// Stop ends every lesson's cluster.
func (s *School) Stop() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.running {
		err = errors.Join(err, s.stopLesson(id))
	}
	return err
}

func (s *School) stopLesson(id string) error {
	c := s.running[id]
	if c == nil {
		return nil
	}
	delete(s.running, id)
	c.source.Stop()
	return c.session.Stop()
}

// startedLesson returns a lesson, and starts it if needed. An empty ID means the first lesson. The caller must hold s.mu.
func (s *School) startedLesson(id string) (*lesson.Lesson, *runningLesson, error) {
	i := slices.IndexFunc(s.lessons, func(l *lesson.Lesson) bool { return l.ID == id || id == "" })
	if i < 0 {
		return nil, nil, badRequest{fmt.Errorf("there is no lesson %q", id)}
	}
	l := s.lessons[i]
	if c := s.running[l.ID]; c != nil {
		return l, c, nil
	}
	kubeconfig := filepath.Join(s.folder, l.ID)
	session, err := lesson.Start(s.life, l, kubeconfig)
	if err != nil {
		return nil, nil, err
	}
	c := &runningLesson{session: session, kubeconfig: kubeconfig}
	if err = s.writeKubeconfig(kubeconfig, session.Config()); err == nil {
		c.source, err = Follow(s.life, session.Config(), Options{
			Title: "a throw-away cluster", Namespace: l.Namespace, Insist: true, lesson: session,
			KubectlFlags: []string{"--kubeconfig", c.kubeconfig},
		})
	}
	if err != nil {
		return nil, nil, errors.Join(err, session.Stop())
	}
	s.running[l.ID] = c
	return l, c, nil
}

func (s *School) sourceFor(r *http.Request) (*Source, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, c, err := s.startedLesson(r.URL.Query().Get("lesson"))
	if err != nil {
		return nil, err
	}
	return c.source, nil
}

// lessonScreen is the open page of a lesson.
type lessonScreen struct {
	Lessons []lessonTitle `json:"lessons"`
	ID      string        `json:"id"`
	Page    lesson.Shown  `json:"page"`
	// Connect is the shell command that points kubectl at the lesson's cluster.
	Connect string `json:"connect"`
}

type lessonTitle struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

func (s *School) addRoutes(routes *http.ServeMux) {
	routes.Handle("GET /api/lesson", s.after(func(*http.Request, string, *runningLesson) error { return nil }))
	routes.Handle("GET /api/lesson/done", answer(s.donePage))
	routes.Handle("POST /api/lesson/reset", s.after(func(_ *http.Request, id string, _ *runningLesson) error { return s.stopLesson(id) }))
	routes.Handle("POST /api/lesson/next", s.after(func(r *http.Request, _ string, c *runningLesson) error {
		if r.URL.Query().Get("page") != strconv.Itoa(c.session.Shown().Number) {
			return nil // A second click, or a second tab, must not run a step that the reader has not seen.
		}
		// A step that has begun is finished, even if the page is closed.
		if err := c.session.Next(s.life); err != nil {
			return badRequest{fmt.Errorf("the cluster is not as the lesson expects: %w. Reset starts it again", err)}
		}
		return nil
	}))
}

// donePage returns the number of the open page if the reader has run its commands, and otherwise 0.
func (s *School) donePage(r *http.Request) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, c, err := s.startedLesson(r.URL.Query().Get("lesson"))
	if err != nil {
		return 0, err
	}
	if done, err := c.session.Done(r.Context()); err != nil || !done {
		return 0, err
	}
	return c.session.Shown().Number, nil
}

// after returns a handler that runs act on a lesson, and responds with the lesson's open page.
func (s *School) after(act func(r *http.Request, id string, c *runningLesson) error) http.Handler {
	return answer(func(r *http.Request) (lessonScreen, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		l, c, err := s.startedLesson(r.URL.Query().Get("lesson"))
		if err == nil {
			err = act(r, l.ID, c)
		}
		if err == nil {
			_, c, err = s.startedLesson(l.ID)
		}
		if err != nil {
			return lessonScreen{}, err
		}
		board := lessonScreen{ID: l.ID, Page: c.session.Shown(), Connect: "export KUBECONFIG=" + shell.Quote(c.kubeconfig)}
		for _, l := range s.lessons {
			board.Lessons = append(board.Lessons, lessonTitle{l.ID, l.Title})
		}
		return board, nil
	})
}
