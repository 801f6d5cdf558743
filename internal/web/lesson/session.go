package lesson

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/controlplane"
)

// Session is a running lesson with its own cluster. It is not safe for concurrent use.
type Session struct {
	lesson     *Lesson
	cluster    *controlplane.Cluster
	client     dynamic.Interface
	kubeconfig string
	setup      []string
	shown      Shown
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
		s.setup, err = s.perform(ctx, lesson.Setup)
	}
	if err == nil {
		err = s.open(ctx, 1)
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

// Next opens the next page, after performing the open page's actions unless the reader has done so.
func (s *Session) Next(ctx context.Context, doneByReader bool) error {
	if s.shown.Number == s.shown.Pages {
		return errors.New("the lesson is at its end")
	}
	if !doneByReader {
		if _, err := s.perform(ctx, s.lesson.Pages[s.shown.Number-1].Actions); err != nil {
			return err
		}
	}
	return s.open(ctx, s.shown.Number+1)
}

// settled reads the cluster once its controllers have nothing left to do.
func (s *Session) settled(ctx context.Context) (scope, error) {
	if err := s.cluster.Settle(ctx); err != nil {
		return scope{}, err
	}
	return readScope(ctx, s.Config(), s.lesson.Namespace)
}

func (s *Session) perform(ctx context.Context, actions []Action) (commands []string, _ error) {
	for _, action := range actions {
		now, err := s.settled(ctx)
		if err == nil {
			action, err = action.filled(now)
		}
		if err == nil {
			err = action.perform(ctx, s.client, now)
		}
		if err != nil {
			return nil, err
		}
		commands = append(commands, action.command(s.lesson.Namespace, s.kubeconfig))
	}
	return commands, nil
}

func (s *Session) open(ctx context.Context, number int) error {
	now, err := s.settled(ctx)
	if err != nil {
		return err
	}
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
	for _, action := range page.Actions {
		if action, err = action.filled(now); err != nil {
			return err
		}
		commands = append(commands, action.command(s.lesson.Namespace, s.kubeconfig))
	}
	shown.Commands = strings.Join(commands, "\n")
	s.shown = shown
	return nil
}
