package outcome

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/render"
)

// longestShownValue bounds a value in a Difference's detail.
const longestShownValue = 120

// Compare returns how a state differs from the baseline. Objects that came or went are the gravest difference, and other
// differences mostly follow from them, so it returns only those if there are any. It leaves out the unstable ones.
func (b *Baseline) Compare(state State, unstable Unstable) []Difference {
	run := newView(state, b.words, b.ignore)
	aliases := slices.Clone(run.aliases)
	for _, alias := range b.runs[0].aliases {
		if run.groups[alias] == nil {
			aliases = append(aliases, alias)
		}
	}
	if found := slices.DeleteFunc(b.compareLives(run, aliases, state), unstable.Has); len(found) > 0 {
		return found
	}
	found := b.compareCopies(run)
	for _, alias := range aliases {
		got := run.group(alias)
		if len(got.live) == len(b.runs[0].group(alias).live) && (!b.isUntouched(alias) || !got.isUntouched()) {
			found = append(found, b.compareFields(run, alias)...)
		}
	}
	return slices.DeleteFunc(found, unstable.Has)
}

// culprit is a difference in an object's life. obj is of the view: the run's, or the baseline's for one that was never created.
type culprit struct {
	view   *view
	obj    *Object
	harm   Harm
	detail string
	final  bool
}

// compareLives leaves out the dependents of an object that differs, which only share its fate.
func (b *Baseline) compareLives(run *view, aliases []string, state State) (found []Difference) {
	var culprits []culprit
	differs, aliasOf := map[types.UID]bool{}, map[*Object]string{}
	for _, alias := range aliases {
		for _, c := range b.compareGroup(run, alias, state) {
			culprits, differs[c.obj.GetUID()], aliasOf[c.obj] = append(culprits, c), true, alias
		}
	}
	for _, c := range culprits {
		if c.view.hasAncestorIn(c.obj, differs) {
			continue
		}
		d := Difference{Harm: c.harm, Object: c.obj.String(), Detail: c.detail, Final: c.final}
		d.Key, d.Place = string(c.harm)+" "+c.obj.Kind.String(), aliasOf[c.obj]
		if c.view == run {
			d.UID = c.obj.GetUID()
		}
		found = append(found, d)
	}
	return found
}

// hasAncestorIn follows only references to older objects, so that a cycle cannot hide all its members.
func (v *view) hasAncestorIn(obj *Object, set map[types.UID]bool) bool {
	parents := []*Object{v.namesake(obj)}
	for _, ref := range obj.GetOwnerReferences() {
		parents = append(parents, v.byUID[ref.UID])
	}
	return slices.ContainsFunc(parents, func(parent *Object) bool {
		return parent != nil && v.ages[parent] < v.ages[obj] && (set[parent.GetUID()] || v.hasAncestorIn(parent, set))
	})
}

func (b *Baseline) compareGroup(run *view, alias string, state State) (found []culprit) {
	got, want := run.group(alias), b.runs[0].group(alias)
	fewest, most := len(want.gone), want.deletions()
	for _, other := range b.runs[1:] {
		fewest, most = min(fewest, len(other.group(alias).gone)), max(most, other.group(alias).deletions())
	}
	if !slices.ContainsFunc(want.live, (*Object).isTerminating) {
		for _, obj := range got.live {
			if obj.isTerminating() {
				found = append(found, culprit{run, obj, Stuck, "is still terminating", false})
			}
		}
	}
	switch {
	case len(found) > 0:
	case len(got.live) > len(want.live):
		for _, obj := range got.live[len(want.live):] {
			found = append(found, culprit{run, obj, Leaked, describeLeak(obj, len(got.live), len(want.live)), false})
		}
	case got.deletions() > most && (!state.Rewound || !got.gone[0].isReplica()):
		// Nearly every operator passes an earlier spec on to its Deployment for a moment, which only replaces Pods.
		detail := fmt.Sprintf("was deleted: that makes %d deletions of its like, against %d with no fault", got.deletions(), most)
		if most == 0 {
			detail = "was deleted; with no fault, it is not"
		}
		found = append(found, culprit{run, got.gone[len(got.gone)-1], Lost, detail, true})
	case len(got.live) < len(want.live):
		for _, obj := range want.live[len(got.live):] {
			found = append(found, culprit{b.runs[0], obj, Lost, "is missing", false})
		}
	case len(got.gone) < fewest:
		// An operator that was away need not create what has gone again since, nor replace an object with its equal.
		step := want.gone[len(want.gone)-1].Died
		if older := bornBefore(got.live, step); len(older) > len(bornBefore(want.live, step)) && (!state.Outran || older[0].holdsState()) {
			found = append(found, culprit{run, older[0], Kept, "is still the old one; with no fault, it is deleted and created again", false})
		}
	}
	return found
}

func bornBefore(objects []*Object, step int) []*Object {
	return slices.DeleteFunc(slices.Clone(objects), func(obj *Object) bool { return obj.Born >= step })
}

func describeLeak(obj *Object, got, want int) string {
	switch {
	case want > 0:
		return fmt.Sprintf("is one of %d like it; with no fault, the number is %d", got, want)
	case len(obj.GetOwnerReferences()) == 0:
		return "is left over, and has no owner whose deletion would take it"
	}
	return "is left over"
}

// compareCopies names each field once.
func (b *Baseline) compareCopies(run *view) (found []Difference) {
	named := map[place]bool{}
	for _, c := range b.copies {
		if named[c.part] || named[c.whole] || !c.isBrokenIn(run) {
			continue
		}
		named[c.part], named[c.whole] = true, true
		part, whole := run.group(c.part.alias), run.group(c.whole.alias)
		other := whole.fields()[c.whole.path].path + " of " + render.Spoken(whole.live[0].String())
		detail := "does not agree with " + other + "; with no fault, it does"
		found = append(found, fieldDifference(Unequal, part.live[0], c.part, part.fields()[c.part.path].path, detail))
	}
	return found
}

func fieldDifference(harm Harm, obj *Object, p place, path, detail string) Difference {
	key := string(harm) + " " + obj.Kind.String() + " " + p.path
	return Difference{
		Harm: harm, Object: obj.String(), UID: obj.GetUID(), Field: path, Detail: detail, Key: key, Place: p.alias + ":" + p.path,
	}
}

func (b *Baseline) compareFields(run *view, alias string) (found []Difference) {
	g := run.group(alias)
	got, want := g.fields(), b.runs[0].group(alias).fields()
	either := map[string]field{}
	maps.Copy(either, want)
	maps.Copy(either, got)
	for _, path := range slices.Sorted(maps.Keys(either)) {
		p, shown, values := place{alias, path}, either[path].path, got[path].values
		isKnown := slices.ContainsFunc(b.runs, func(v *view) bool { return slices.Equal(v.valuesAt(p), values) })
		hasCaughtUp := len(values) == 0 && slices.Contains(want[path].values, behind)
		if isKnown || hasCaughtUp || len(values) > 0 && b.isRandom(p) || isRecovered(path, shown, got, want) {
			continue
		}
		obj := g.live[0]
		detail := fmt.Sprintf("is %s; with no fault, it is %s", show(values), show(want[path].values))
		switch {
		case slices.Contains(values, behind):
			detail = "is behind the object's generation; with no fault, it is not"
		case len(values) == 0 && (obj.is("Secret") || b.isRandom(p)):
			detail = "is not set; with no fault, it is"
		case obj.is("Secret") && (!strings.HasPrefix(shown, "metadata.") || strings.HasPrefix(shown, "metadata.annotations.")):
			detail = "has another value than with no fault"
		}
		found = append(found, fieldDifference(Changed, obj, p, shown, detail))
	}
	return found
}

// isRecovered is true of the fields of a condition that is False, and that is not set with no fault, as Degraded is after an error.
func isRecovered(path, shown string, got, want map[string]field) bool {
	condition, _, _ := strings.Cut(path, "].")
	status := condition + "].status"
	return strings.HasPrefix(shown, "status.conditions[") && want[status].values == nil &&
		!slices.ContainsFunc(got[status].values, func(value string) bool { return value != "False" })
}

func show(values []string) string {
	if len(values) == 0 {
		return "not set"
	}
	text := []rune(`"` + strings.Join(values, `", "`) + `"`)
	if len(text) > longestShownValue {
		return string(text[:longestShownValue]) + "…"
	}
	return string(text)
}
