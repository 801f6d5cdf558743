package main

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"

	"kinship.dev/kinship"
	kuberelease "kinship.dev/kinship/internal/kube/release"
)

// moment is a step, and its result on Kinship.
type moment struct {
	step
	verdict       string
	before, after state
	// racy has, at the last step, the Events that depend on timing.
	racy state
}

// trace is a sequence as Kinship played it.
type trace []moment

// source yields steps. It may read the latest settled state through its argument.
type source func(now *state) iter.Seq[step]

func (t trace) steps(now *state) iter.Seq[step] {
	return func(yield func(step) bool) {
		for _, m := range t {
			if m.verb == create { // It can do without the owners that shrinking has taken away.
				m.owners = slices.DeleteFunc(slices.Clone(m.owners), func(r reference) bool { return now.find(r.owner) == nil })
			}
			if m.applies(*now) && !yield(m.step) {
				return
			}
		}
	}
}

// record plays a sequence on a Kinship of its own. With an error, the trace ends in the step that failed.
func record(ctx context.Context, controllers []string, steps source) (trace, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	clock := clocktesting.NewFakeClock(time.Now())
	// The reference has no provisioner.
	cluster, err := kinship.Start(ctx, kinship.WithClock(clock), kinship.WithKubernetesVersion(kuberelease.Oldest().String()),
		kinship.WithControllers(append([]string{"-provisioner"}, controllers...)...))
	if err != nil {
		return nil, err
	}
	defer func() { _ = cluster.Stop() }()
	config := cluster.Config()
	config.WarningHandler = rest.NoWarnings{}
	p := player{newNormalizer("sequence"), dynamic.NewForConfigOrDie(config)}
	inUse := map[*kind]bool{}

	advance := func(m *moment) (err error) {
		if k := m.target.kind; k.custom() && !inUse[k] {
			if err := createFrom(ctx, p.client.Resource(definitions), k.definition()); err != nil {
				return err
			}
		}
		for _, k := range append(offspring[m.target.kind], m.target.kind) {
			inUse[k] = true
		}
		p.settled(m.before)
		if m.verdict, err = p.play(ctx, m.step, m.before); err != nil {
			return err
		}
		// The reference is given the time for a Job's back-off, so the clock here passes it too.
		for _, pause := range []time.Duration{0, 2 * time.Second, 20 * time.Second} {
			if err := cluster.Settle(ctx); err != nil {
				return err
			}
			clock.Step(pause)
		}
		if err := cluster.Settle(ctx); err != nil {
			return err
		}
		all, err := p.read(ctx, func(k *kind) bool { return inUse[k] })
		m.after, _ = p.state(all, false)
		return err
	}
	var t trace
	var now state
	for s := range steps(&now) {
		t = append(t, moment{step: s, before: now})
		if err := advance(&t[len(t)-1]); err != nil {
			return t, fmt.Errorf("%s %s on Kinship: %w", s.verb, s.target, err)
		}
		now = t[len(t)-1].after
	}
	// To list every kind after every step would cost more than all the rest.
	all, err := p.read(ctx, func(k *kind) bool { return inUse[k] || !k.custom() })
	t[len(t)-1].after, t[len(t)-1].racy = p.state(all, true)
	return t, err
}

func (p player) read(ctx context.Context, wanted func(*kind) bool) ([]stored, error) {
	var all []stored
	for _, k := range kinds {
		if !wanted(k) {
			continue
		}
		var options metav1.ListOptions
		if !k.clusterScoped && k != event {
			options.FieldSelector = "metadata.namespace!=default,metadata.namespace!=kube-system," +
				"metadata.namespace!=kube-public,metadata.namespace!=kube-node-lease"
		}
		list, err := p.client.Resource(k.resource()).List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			if s := (stored{k, &list.Items[i]}); sequenceOf(s) == p.variables["NS"] {
				s.SetManagedFields(nil)
				all = append(all, s)
			}
		}
	}
	return all, nil
}
