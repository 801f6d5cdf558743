package lesson

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/controlplane"
)

// Session is a running lesson with its own cluster. Only SawCreated is safe for concurrent use.
type Session struct {
	lesson     *Lesson
	cluster    *controlplane.Cluster
	client     dynamic.Interface
	kubeconfig string
	setup      []string
	shown      Shown
	// step is what the open page does.
	step step
}

// Shown is a page with its templates filled in.
type Shown struct {
	// Number counts from 1 to Pages.
	Number int    `json:"number"`
	Pages  int    `json:"pages"`
	Text   string `json:"text"`
	// Show has a UID for its Object.
	Show Show `json:"show"`
	// Do is empty on the last page.
	Do       string `json:"do"`
	Commands string `json:"commands"`
	// Setup is the commands that made the cluster of the first page.
	Setup string `json:"setup"`
}

// Start starts a cluster, sets the lesson up in it, and opens the first page.
// The commands that it shows refer to kubeconfig, which the caller must write.
func Start(ctx context.Context, lesson *Lesson, kubeconfig string) (*Session, error) {
	cluster, err := controlplane.Start(ctx, controlplane.DefaultConfig())
	if err != nil {
		return nil, err
	}
	s := &Session{lesson: lesson, cluster: cluster, kubeconfig: kubeconfig}
	if s.client, err = dynamic.NewForConfig(cluster.Config()); err == nil {
		err = s.setUp(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("set up the lesson %s: %w", lesson.ID, err), cluster.Stop())
	}
	return s, nil
}

// Config returns the client configuration of the session's cluster.
func (s *Session) Config() *rest.Config { return s.cluster.Config() }

// Shown returns the open page.
func (s *Session) Shown() Shown { return s.shown }

// Stop ends the cluster.
func (s *Session) Stop() error { return s.cluster.Stop() }

// SawCreated tells the session of a new object, which may be collected before the session looks.
func (s *Session) SawCreated(obj *snapshot.Object) { s.step.created.Store(obj.Kind+"/"+obj.Name, true) }

// Done reports whether the open page has commands, and the reader has run them all.
func (s *Session) Done(ctx context.Context) (bool, error) {
	now, err := readScope(ctx, s.Config(), s.lesson.Namespace)
	return err == nil && len(s.step.actions) > 0 && len(s.step.left(now)) == 0, err
}

// Next opens the next page, after performing those of the open page's actions that the reader has not.
func (s *Session) Next(ctx context.Context) error {
	if s.shown.Number == s.shown.Pages {
		return errors.New("the lesson is at its end")
	}
	now, err := s.settled(ctx)
	if err != nil {
		return err
	}
	for _, action := range s.step.left(now) {
		if err := action.perform(ctx, s.client, now); err != nil {
			return err
		}
		if now, err = s.settled(ctx); err != nil {
			return err
		}
	}
	return s.open(now, s.shown.Number+1)
}

// settled reads the cluster once its controllers have nothing left to do.
func (s *Session) settled(ctx context.Context) (scope, error) {
	if err := s.cluster.Settle(ctx); err != nil {
		return scope{}, err
	}
	return readScope(ctx, s.Config(), s.lesson.Namespace)
}

// setUp performs the lesson's setup, and opens its first page.
func (s *Session) setUp(ctx context.Context) error {
	now, err := s.settled(ctx)
	if err != nil {
		return err
	}
	for _, action := range s.lesson.Setup {
		if action, err = action.filled(now); err != nil {
			return err
		}
		if err := action.perform(ctx, s.client, now); err != nil {
			return err
		}
		if now, err = s.settled(ctx); err != nil {
			return err
		}
		s.setup = append(s.setup, action.command(s.lesson.Namespace, s.kubeconfig))
	}
	return s.open(now, 1)
}

func (s *Session) open(now scope, number int) (err error) {
	page := s.lesson.Pages[number-1]
	shown := Shown{
		Number: number, Pages: len(s.lesson.Pages), Text: page.Text, Show: page.Show, Do: page.Do, Setup: strings.Join(s.setup, "\n"),
	}
	if err := now.fill(&shown.Text); err != nil {
		return err
	}
	if page.Show.Object != "" {
		subject, err := now.find(page.Show.Object)
		if err != nil {
			return err
		}
		shown.Show.Object = string(subject.UID)
	}
	var commands []string
	var actions []Action
	for _, action := range page.Actions {
		if action, err = action.filled(now); err != nil {
			return err
		}
		actions, commands = append(actions, action), append(commands, action.command(s.lesson.Namespace, s.kubeconfig))
	}
	s.step.begin(actions, now)
	shown.Commands = strings.Join(commands, "\n")
	s.shown = shown
	return nil
}
