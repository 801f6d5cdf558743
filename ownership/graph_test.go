package ownership_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"kinship.dev/kinship/ownership"
)

// object reads "name owner !blockingOwner +finalizer ~" where ~ means terminating. Names are UIDs.
func object(text string) *ownership.Object {
	words := strings.Fields(text)
	obj := &ownership.Object{APIVersion: "v1", Kind: "ConfigMap", Namespace: "ns", Name: words[0], UID: types.UID(words[0])}
	for _, word := range words[1:] {
		if finalizer, ok := strings.CutPrefix(word, "+"); ok {
			obj.Finalizers = append(obj.Finalizers, finalizer)
		} else if word == "~" {
			obj.Terminating = true
		} else {
			name, blocks := strings.CutPrefix(word, "!")
			obj.Owners = append(obj.Owners, metav1.OwnerReference{
				APIVersion: "v1", Kind: "ConfigMap", Name: name, UID: types.UID(name), BlockOwnerDeletion: &blocks,
			})
		}
	}
	return obj
}

func graphOf(objects ...string) *ownership.Graph {
	g := &ownership.Graph{}
	for _, text := range objects {
		g.Put(object(text), func(types.UID) {})
	}
	return g
}

func decide(g *ownership.Graph, uid types.UID) ownership.Step {
	obj := g.Get(uid)
	var standings []ownership.Standing
	for _, ref := range obj.Owners {
		switch ref.Name {
		case "unknown":
			standings = append(standings, ownership.Unknown)
		case "outOfScope":
			standings = append(standings, ownership.OutOfScope)
		default:
			standings = append(standings, ownership.StandingOf(ref, g.Get(ref.UID)))
		}
	}
	return g.Decide(obj, standings)
}

func TestDecide(t *testing.T) {
	const waiting = "w +foregroundDeletion ~"
	remove := func(policy metav1.DeletionPropagation) ownership.Step {
		return ownership.Step{Op: ownership.Delete, Policy: policy}
	}
	for name, c := range map[string]struct {
		objects []string
		want    ownership.Step
	}{
		"no owner":                    {[]string{"x"}, ownership.Step{}},
		"solid owner":                 {[]string{"x a", "a"}, ownership.Step{}},
		"terminating owner is solid":  {[]string{"x a", "a +hold ~"}, ownership.Step{}},
		"preset policy does not wait": {[]string{"x a", "a +foregroundDeletion"}, ownership.Step{}},
		"absent owner":                {[]string{"x gone"}, remove("Background")},
		"own orphan finalizer":        {[]string{"x gone +orphan"}, remove("Orphan")},
		"own foreground finalizer":    {[]string{"x gone +foregroundDeletion"}, remove("Foreground")},
		"unknown aborts the decision": {[]string{"x gone unknown a", "a"}, ownership.Step{Op: ownership.Retry}},
		"wrong scope aborts for good": {[]string{"x gone outOfScope"}, ownership.Step{}},
		"stale references go": {
			[]string{"x gone a w", "a", waiting},
			ownership.Step{Op: ownership.Disown, Owners: []types.UID{"gone", "w"}},
		},
		"waiting owner, leaf":        {[]string{"x !w", waiting}, remove("Background")},
		"waiting owner beats orphan": {[]string{"x w +orphan", waiting, "y x"}, remove("Foreground")},
		"cycle is unblocked": {
			[]string{"x !w", "w !x +foregroundDeletion ~"},
			ownership.Step{Op: ownership.Delete, Policy: "Foreground", Unblock: true},
		},
		"terminating is left alone":  {[]string{"x gone +hold ~"}, ownership.Step{}},
		"terminating blocker blocks": {[]string{"x +foregroundDeletion ~", "y !x +hold ~"}, ownership.Step{Op: ownership.Wait}},
		"self-reference hangs":       {[]string{"x !x +foregroundDeletion ~"}, ownership.Step{Op: ownership.Wait}},
		"live blocker": {
			[]string{"x +foregroundDeletion ~", "y x !x", "z x"},
			ownership.Step{Op: ownership.Wait, Dependents: []*ownership.Object{object("y x !x")}},
		},
		"no blocker": {
			[]string{"x +foregroundDeletion ~", "y x", "z x +hold ~"},
			ownership.Step{Op: ownership.Release, Finalizer: "foregroundDeletion", Dependents: []*ownership.Object{object("y x")}},
		},
		"orphaning": {
			[]string{"x +orphan ~", "y x x +hold ~"},
			ownership.Step{Op: ownership.Orphan, Dependents: []*ownership.Object{object("y x x +hold ~")}},
		},
		"orphaned": {[]string{"x +orphan ~"}, ownership.Step{Op: ownership.Release, Finalizer: "orphan"}},
	} {
		if diff := cmp.Diff(c.want, decide(graphOf(c.objects...), "x")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestChangesNameWhatToExamine(t *testing.T) {
	for name, c := range map[string]struct {
		before []string
		change string
		want   []types.UID
	}{
		"new dependent of a live owner":    {[]string{"a"}, "x a", nil},
		"new dependent of an unseen owner": {nil, "x a", []types.UID{"x"}},
		"new dependent of a waiting owner": {[]string{"a +foregroundDeletion ~"}, "x !a", nil},
		"owner goes":                       {[]string{"a", "x a", "y a", "z"}, "-a", []types.UID{"x", "y"}},
		"owner starts to wait":             {[]string{"a", "x a"}, "a +foregroundDeletion ~", []types.UID{"x", "a"}},
		"owner starts to orphan":           {[]string{"a +hold ~", "x a"}, "a +hold +orphan ~", []types.UID{"a"}},
		"blocker goes":                     {[]string{"a +foregroundDeletion ~", "x !a"}, "-x", []types.UID{"a"}},
		"blocker unblocks":                 {[]string{"a +foregroundDeletion ~", "x !a"}, "x a", []types.UID{"a"}},
		"blocker changes otherwise":        {[]string{"a +foregroundDeletion ~", "b", "x !a"}, "x !a b", nil},
	} {
		g := graphOf(c.before...)
		var got []types.UID
		examine := func(uid types.UID) { got = append(got, uid) }
		if uid, removed := strings.CutPrefix(c.change, "-"); removed {
			g.Remove(types.UID(uid), examine)
		} else {
			g.Put(object(c.change), examine)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: examined %v, want %v", name, got, c.want)
		}
	}
}

func TestRemovedLastsAsLongAsAReference(t *testing.T) {
	g := graphOf("a", "x a")
	g.Remove("a", func(types.UID) {})
	if g.Get("a") != nil || g.Removed("a") == nil {
		t.Fatalf("Get is %v and Removed is %v", g.Get("a"), g.Removed("a"))
	}
	g.Put(object("x"), func(types.UID) {})
	if g.Removed("a") != nil {
		t.Error("the owner is remembered after its last reference")
	}
}

func TestWithPolicy(t *testing.T) {
	for policy, want := range map[metav1.DeletionPropagation][]string{
		"Background": {"hold"}, "Orphan": {"orphan", "hold"}, "Foreground": {"hold", "foregroundDeletion"},
	} {
		if got := ownership.WithPolicy([]string{"orphan", "hold"}, policy); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", policy, got, want)
		}
	}
}

// The graph keeps its links and counts step by step. They must be those of a graph built at once.
func TestEditsLeaveTheSameGraphAsBuildingIt(t *testing.T) {
	names := []string{"a", "b", "c", "d"}
	words := []string{"a", "b", "c", "d", "!a", "!b", "!c", "!d", "~", "~", "+foregroundDeletion"}
	summary := func(g *ownership.Graph, uid types.UID) string {
		sorted := func(objects []*ownership.Object) []*ownership.Object {
			return slices.SortedFunc(slices.Values(objects), func(a, b *ownership.Object) int { return strings.Compare(a.Name, b.Name) })
		}
		if g.Get(uid) == nil {
			return fmt.Sprint(sorted(g.Dependents(uid)))
		}
		step := decide(g, uid)
		step.Dependents = sorted(step.Dependents)
		return fmt.Sprint(sorted(g.Dependents(uid)), step)
	}
	history := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) []string {
		return append([]string{rapid.SampledFrom(names).Draw(t, "name")}, rapid.SliceOfN(rapid.SampledFrom(words), 0, 4).Draw(t, "words")...)
	}), 1, 30)
	for seed := range 500 {
		edited, latest := &ownership.Graph{}, map[string]string{}
		for _, change := range history.Example(seed) {
			if name := change[0]; len(change) == 1 {
				delete(latest, name)
				edited.Remove(types.UID(name), func(types.UID) {})
			} else {
				latest[name] = strings.Join(change, " ")
				edited.Put(object(latest[name]), func(types.UID) {})
			}
		}
		built := &ownership.Graph{}
		for _, text := range latest {
			built.Put(object(text), func(types.UID) {})
		}
		for _, name := range names {
			if got, want := summary(edited, types.UID(name)), summary(built, types.UID(name)); got != want {
				t.Fatalf("seed %d, %s: got %s, want %s", seed, name, got, want)
			}
		}
	}
}
