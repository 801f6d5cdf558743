package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const managedFields = ".metadata.managedFields"

type outcome string

const (
	same         outcome = ""
	tooLenient   outcome = "Kinship accepts, Kubernetes refuses"
	tooStrict    outcome = "Kinship refuses, Kubernetes accepts"
	otherObject  outcome = "the objects differ"
	otherRefusal outcome = "the errors differ"
)

// comparison is how two answers differ.
type comparison struct {
	// valid is Kubernetes' verdict.
	valid   bool
	outcome outcome
	// keys are the facts that differ, and details has a line for each.
	keys, details []string
}

type result struct {
	*trial
	comparison
	// known names the difference, if it is a known one.
	known string
}

func (l *lab) judge(ctx context.Context, t *trial) (result, error) {
	c, err := l.compare(ctx, t)
	t.manifest = nil // A long run would otherwise hold them all.
	return result{t, c, knownDifference(c)}, err
}

func (l *lab) compare(ctx context.Context, t *trial) (comparison, error) {
	theirs, err := ask(ctx, l.reference, t)
	if err != nil {
		return comparison{}, err
	}
	ours, err := ask(ctx, l.kinship, t)
	if err != nil {
		return comparison{}, err
	}
	c := comparison{valid: theirs.accepted}
	switch {
	case maps.Equal(theirs.facts, ours.facts):
		return c, nil
	case theirs.accepted && ours.accepted:
		c.outcome = otherObject
		if first := managedFields + "[0].manager"; theirs.facts[first] == "" && ours.facts[first] != "" {
			maps.DeleteFunc(ours.facts, func(path, _ string) bool { return strings.HasPrefix(path, managedFields) })
			ours.facts[managedFields] = "has some"
		}
	case theirs.accepted:
		c.outcome, theirs.facts = tooStrict, nil
	case ours.accepted:
		c.outcome, ours.facts = tooLenient, nil
	default:
		c.outcome = otherRefusal
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(theirs.facts)), maps.Keys(ours.facts))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		// The code says no more than the fields do, where only one server refuses.
		if key == "code" && len(keys) > 1 && c.outcome != otherRefusal || theirs.facts[key] == ours.facts[key] {
			continue
		}
		c.keys = append(c.keys, key)
		c.details = append(c.details, fmt.Sprintf("%s: Kubernetes %s; Kinship %s", key, theirs.describe(key), ours.describe(key)))
	}
	return c, nil
}

func (a answer) describe(key string) string {
	if key == "code" && a.facts != nil {
		return a.facts[key] + " " + a.reasons[key]
	}
	return cmp.Or(a.reasons[key], a.facts[key], "-")
}
