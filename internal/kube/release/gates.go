package release

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A gate is one row of the table of feature gates.
type gate struct {
	name    string
	states  states
	support support
}

// states has a gate's state in each release, oldest first.
type states [newest - oldest + 1]state

type state int

const (
	absent state = iota // The feature does not exist yet.
	off
	on
	lockedOff
	lockedOn
	removed // The gate is gone, and the feature stays as it last was.
)

func (s state) exists() bool { return s != absent && s != removed }

// support says whether Kinship can run with a gate switched from its default.
type support int

const (
	defaultOnly support = iota
	// honoured gates are read with Enabled, and both settings are implemented.
	honoured
	// invisible gates change only what no API client can see, such as a cache, or what belongs to another platform.
	invisible
)

func findGate(name string) *gate {
	i, found := slices.BinarySearchFunc(gates, name, func(g gate, name string) int { return strings.Compare(g.name, name) })
	if !found {
		return nil
	}
	return &gates[i]
}

func (g *gate) stateIn(r Release) state { return g.states[r.Minor()-oldest] }

func (g *gate) defaultIn(r Release) bool {
	i := r.Minor() - oldest
	for g.states[i] == removed {
		i--
	}
	return g.states[i] == on || g.states[i] == lockedOn
}

// Enabled reports whether a feature gate is on. That is false before a feature exists, and stays true once the gate of a
// finished feature is removed. It panics if the table has no such gate.
func (r Release) Enabled(name string) bool {
	g := findGate(name)
	if g == nil {
		panic("the table has no feature gate " + name)
	}
	return g.defaultIn(r) != r.flippedGates.has(name)
}

// WithGates returns the release with these feature gates set, and all others at their defaults.
func (r Release) WithGates(settings map[string]bool) (Release, error) {
	var flipped []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if err := r.checkGate(name, settings[name]); err != nil {
			return r, err
		}
		if g := findGate(name); g != nil && g.support == honoured && g.defaultIn(r) != settings[name] {
			flipped = append(flipped, name)
		}
	}
	r.flippedGates = newNameSet(flipped)
	return r, nil
}

func (r Release) checkGate(name string, value bool) error {
	g := findGate(name)
	switch {
	case name == "AllAlpha" && !value:
		return nil
	case name == "AllAlpha" || name == "AllBeta":
		return fmt.Errorf("feature gate %s=%t is not supported: name each gate. %s", name, value, r.switchableGates())
	case g == nil:
		return fmt.Errorf("unknown feature gate %q. %s", name, r.switchableGates())
	case !g.stateIn(r).exists():
		having := slices.DeleteFunc(All(), func(other Release) bool { return !g.stateIn(other).exists() })
		return fmt.Errorf("feature gate %s is not in Kubernetes %s, only in %s", name, r, strings.Trim(fmt.Sprint(having), "[]"))
	case value == g.defaultIn(r):
		return nil
	case g.stateIn(r) == lockedOn || g.stateIn(r) == lockedOff:
		return fmt.Errorf("feature gate %s is locked to %t in Kubernetes %s", name, !value, r)
	case g.support == defaultOnly:
		return fmt.Errorf("feature gate %s=%t is not supported: Kinship implements only its default in %s. %s",
			name, value, r, r.switchableGates())
	}
	return nil
}

func (r Release) switchableGates() string {
	var names []string
	for _, g := range gates {
		if state := g.stateIn(r); g.support == honoured && (state == on || state == off) {
			names = append(names, g.name)
		}
	}
	return fmt.Sprintf("Every gate of Kubernetes %s can be set to its default, and these can be switched: %s", r, strings.Join(names, ", "))
}
