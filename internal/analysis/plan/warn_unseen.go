package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

func (v *review) warnOfUnseen() {
	for _, e := range v.plan.Orphaned {
		v.warnOfUnseenOwners(e.Object)
	}
	if len(v.lost) == 0 {
		return
	}
	if v.Partial() {
		v.warn(Unseen, nil, nil, "The dump may be partial: dependents, volumes and webhooks that it lacks are not in this plan. If it omits nothing, add --complete.")
		return
	}
	kinds, said := map[snapshot.Cause][]string{}, map[string]bool{}
	for _, gap := range v.relevantGaps() {
		if gap.Cause != snapshot.Failed && gap.Cause != snapshot.DiscoveryFailed && gap.Cause != snapshot.Unreadable {
			kinds[gap.Cause] = append(kinds[gap.Cause], gap.Kind)
		} else if text := gap.String(); !said[text] {
			said[text] = true
			v.warn(Unseen, nil, nil, "More may go than is shown: %s.", strings.TrimSuffix(text, "."))
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(kinds)) {
		what := "were not read"
		if cause == snapshot.Forbidden {
			what = "may not be listed everywhere that the delete reaches"
		}
		v.warn(Unseen, nil, nil, "More may go, or stick, than is shown. These kinds %s: %s.", what, strings.Join(slices.Compact(slices.Sorted(slices.Values(kinds[cause]))), ", "))
	}
}

// relevantGaps returns what may hide a dependent of something lost, or a reason for it to stick.
func (v *review) relevantGaps() []snapshot.Gap {
	scopes, kinds := map[string]bool{}, []schema.GroupKind{mutatingKind, validatingKind}
	also := func(kind schema.GroupKind) {
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	for _, e := range v.lost {
		// A cluster-scoped object may own something anywhere.
		switch scopes[e.Object.Namespace] = true; {
		case e.Object.IsNamespace():
			scopes[e.Object.Name] = true
		case e.Object.Is(podKind):
			also(nodeKind)
		case e.Object.Is(claimKind):
			also(volumeKind)
		}
	}
	var gaps []snapshot.Gap
	for _, namespace := range slices.Sorted(maps.Keys(scopes)) {
		gaps = append(gaps, v.Gaps(namespace)...)
	}
	for _, kind := range kinds {
		if gap := v.Unseen(kind, ""); gap != nil {
			gaps = append(gaps, *gap)
		}
	}
	return gaps
}

// warnOfUnseenOwners is for an orphan that is kept only by owners that could not be seen.
func (v *review) warnOfUnseenOwners(obj *snapshot.Object) {
	var doubts []string
	for _, ref := range v.results[obj].st.kept {
		owner := v.Owner(obj.Namespace, ref)
		if owner.Verdict != snapshot.Unseen {
			return
		}
		doubts = append(doubts, ref.Kind+" "+ref.Name+" ("+owner.Reason+")")
	}
	if len(doubts) > 0 {
		v.warn(UnseenOwner, obj, nil, "%s is kept only by what could not be seen: %s. If that is gone, it is deleted too, with its dependents.", name(obj, nil), listed(doubts))
	}
}
