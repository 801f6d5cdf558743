package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/availability"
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
		v.warn(Unseen, nil, nil, "The dump may be partial: dependents, volumes and webhooks that it lacks are not in this plan. "+
			"If it omits nothing, add --complete.")
		return
	}
	kinds, said := map[snapshot.Cause][]string{}, map[string]bool{}
	for _, gap := range v.relevantGaps() {
		if gap.Cause != snapshot.Failed && gap.Cause != snapshot.DiscoveryFailed && gap.Cause != snapshot.Unreadable {
			kinds[gap.Cause] = append(kinds[gap.Cause], gap.Kind)
		} else if text := gap.String(); !said[text] {
			said[text] = true
			v.warn(Unseen, nil, nil, "More may be deleted than is shown: %s.", strings.TrimSuffix(text, "."))
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(kinds)) {
		what := "were not read"
		if cause == snapshot.Forbidden {
			what = "could not be listed everywhere that the delete reaches, for lack of permission"
		}
		unique := slices.Compact(slices.Sorted(slices.Values(kinds[cause])))
		v.warn(Unseen, nil, nil, "More may be deleted or get stuck than is shown. These kinds %s: %s.", what, strings.Join(unique, ", "))
	}
}

// relevantGaps returns the gaps in the snapshot that may hide a deleted object's dependents, or something that blocks it.
func (v *review) relevantGaps() []snapshot.Gap {
	scopes, kinds := map[string]bool{}, []schema.GroupKind{mutatingKind, validatingKind, availability.PolicyKind, availability.BindingKind}
	also := func(kind schema.GroupKind) {
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	for _, e := range v.lost {
		// A cluster-scoped object may own something anywhere.
		scopes[e.Object.Namespace] = true
		switch {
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
	var unseen []string
	for _, ref := range v.results[obj].trace.kept {
		owner := v.Owner(obj.Namespace, ref)
		if owner.Verdict != snapshot.Unseen {
			return
		}
		unseen = append(unseen, ref.Kind+" "+ref.Name+" ("+owner.Reason+")")
	}
	if len(unseen) > 0 {
		v.warn(UnseenOwner, obj, nil, "%s is kept only by owners that were not seen: %s. "+
			"If they no longer exist, it is deleted too, with its dependents.", name(obj, nil), listed(unseen))
	}
}

// warnOfStorageKeptByUnseen warns of data that survives only if an owner that was not seen exists.
// It simulates the request again without those owners, so it finds a PVC however indirectly the delete reaches it.
func (v *review) warnOfStorageKeptByUnseen() {
	if !v.metUnseenOwner {
		return
	}
	worst := newReview(v.facts, func(r *run) {
		r.unseenOwnersGone = true
		v.begin(r)
	})
	for _, e := range worst.lost {
		if !e.Object.Is(claimKind) || v.outcome(e.Object).lost() {
			continue
		}
		owner := "an owner that was not seen"
		if ref := worst.results[e.Object].trace.assumedGone(); ref != nil {
			owner = fmt.Sprintf("%s %s, %s,", ref.Kind, ref.Name, owner)
		}
		worst.warnOfClaim(e.Object, "If "+owner+" no longer exists, the data")
	}
	v.plan.Warnings = append(v.plan.Warnings, worst.plan.Warnings...)
}
