package main

import (
	"iter"
	"math/rand/v2"
)

// A theme is what a sequence is about.
type theme struct {
	name  string
	steps func(g *generator) iter.Seq[step]
}

var (
	ownership  = theme{"ownership", (*generator).ownership}
	scheduling = theme{"scheduling", staged((*generator).placementSetup, (*generator).placementMove)}
	storage    = theme{"volumes", staged((*generator).storageSetup, (*generator).storageMove)}
	admission  = theme{"admission", staged((*generator).admissionSetup, (*generator).admissionMove)}

	// themes take turns, by seed.
	themes = []theme{scheduling, ownership, storage, ownership, admission, ownership, ownership, ownership}
)

func themeOf(seed uint64) theme { return themes[seed%uint64(len(themes))] }

// random returns the sequence that a seed stands for.
func random(seed uint64) source {
	return func(now *state) iter.Seq[step] {
		return themeOf(seed).steps(&generator{Rand: rand.New(rand.NewPCG(seed, 0)), now: now})
	}
}

// staged returns a theme's steps: its setup, then its moves. A move that does not suit the state has no target, and is chosen again.
func staged(setup func(*generator) []step, move func(*generator) step) func(*generator) iter.Seq[step] {
	return func(g *generator) iter.Seq[step] {
		return func(yield func(step) bool) {
			for _, s := range append([]step{{verb: create, target: id{namespace, "", home}}}, setup(g)...) {
				if !yield(s) {
					return
				}
			}
			for range movesPerSequence {
				s := move(g)
				for s.target.kind == nil {
					s = move(g)
				}
				if !yield(s) {
					return
				}
			}
		}
	}
}

// at aims a step at one of some objects. It has no target if there are none.
func (g *generator) at(candidates state, v verb, text string) step {
	if len(candidates) == 0 {
		return step{}
	}
	return step{verb: v, target: oneOf(g, candidates...).id, text: text}
}
