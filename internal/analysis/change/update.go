package change

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/redact"
	"kinship.dev/kinship/internal/analysis/tools"
)

// An applier is how a tool writes its sources.
type applier struct {
	// name starts a sentence.
	name string
	// method and previous may be nil. Then the tool patches every object, and the last-applied annotation says what it had.
	method   func(source) tools.Method
	previous func(source) applied
	// failure says what follows from a refused update, as a sentence.
	failure string
}

// update compares each source with its live object. It returns the deletes that follow, and whether an update fails.
func (d *draft) update(by applier) (deletions []plan.Deletion, failed bool, _ error) {
	var unknown []*snapshot.Object
	var unseen []tools.Member
	for _, src := range d.sources {
		method := tools.Patches
		if by.method != nil {
			method = by.method(src)
		}
		if method == tools.Skips || src.GetName() == "" {
			continue
		}
		if src.unseen {
			unseen = append(unseen, src.member)
		}
		if src.live == nil {
			d.written = append(d.written, src.Unstructured)
			continue
		}
		if deletion, deletes := by.replacement(src.live, method); deletes {
			deletions = append(deletions, deletion)
			continue
		}
		result, err := d.compare(src, by)
		if err != nil {
			return nil, false, fmt.Errorf("the manifest of %s: %w", plan.Names(src.live), err)
		}
		if result.uncertain {
			unknown = append(unknown, src.live)
		}
		frozen := plan.Frozen{Object: src.live, Fields: result.refusals, Outcome: by.failure}
		switch {
		case len(result.refusals) > 0 && method == tools.ReplacesIfRefused:
			frozen.Outcome, frozen.Replaced = by.name+" is told to force it, so it deletes the object and creates it again.", true
			deletion, _ := by.replacement(src.live, tools.Replaces)
			d.Frozen, deletions = append(d.Frozen, frozen), append(deletions, deletion)
		case len(result.refusals) > 0:
			d.Frozen, failed = append(d.Frozen, frozen), true
		case result.merged != nil:
			d.written = append(d.written, result.merged)
			deletions = slices.Concat(deletions, d.scaleIn(src.live, result.merged), d.reclaim(src.live, result.merged))
		}
	}
	if len(unknown) > 0 {
		d.Warnings = append(d.Warnings, plan.Warning{Code: plan.Unseen, Related: unknown, Message: "The manifests may change immutable " +
			"fields of " + plan.Names(unknown...) + ", whose values were not seen. The plan assumes that they do not."})
	}
	if len(unseen) > 0 {
		d.warn(plan.Unseen, nil, "These objects were not seen, so the plan takes them for new: %s. "+
			"If they exist, their update may be refused, or scale them down.", plan.MemberNames(unseen))
	}
	return deletions, failed, nil
}

// replacement returns the delete by which a method starts, if it has one.
func (by applier) replacement(live *snapshot.Object, method tools.Method) (_ plan.Deletion, deletes bool) {
	again := by.name + " creates it again, from its manifest"
	switch method {
	case tools.Replaces:
		return plan.Deletion{Object: live, Cause: plan.Forced, Reason: by.name + " replaces it by force", Recreated: again}, true
	case tools.RunsHook:
		return plan.Deletion{Object: live, Cause: plan.HookRuns, Reason: "a hook, deleted before it runs again", Recreated: again}, true
	case tools.RunsHookAndDeletes:
		return plan.Deletion{Object: live, Cause: plan.HookRuns, Reason: "a hook, deleted once it has run"}, true
	}
	return plan.Deletion{}, false
}

// comparison is the result of applying a source to its live object.
type comparison struct {
	// merged is nil if the two cannot be compared.
	merged   *unstructured.Unstructured
	refusals []string
	// uncertain means that values which were not seen decide whether the update is refused.
	uncertain bool
}

func (d *draft) compare(src source, by applier) (result comparison, err error) {
	if !src.live.HasBody() || src.live.APIVersion != src.GetAPIVersion() {
		return comparison{uncertain: !src.live.HasBody()}, nil
	}
	previous := lastApplied(src.live)
	if by.previous != nil {
		previous = by.previous(src)
	}
	live := src.live.Unstructured()
	if result.merged, err = merge(d.previousManifest(src, previous, live), src.Unstructured, live); err != nil {
		return result, err
	}
	if src.live.Redacted && src.live.Type.Origin != snapshot.Builtin {
		return result, nil // Only the fields that analysis reads are left.
	}
	if result.refusals, err = d.refusals(src, result.merged, live); len(result.refusals) == 0 || !src.live.Redacted {
		return result, err
	}
	live.Object = assumeUnchanged(live.Object, result.merged.Object).(map[string]any)
	if src.live.Is(snapshot.Secret) {
		live.Object["data"], live.Object["stringData"] = result.merged.Object["data"], result.merged.Object["stringData"]
	}
	result.refusals, err = d.refusals(src, result.merged, live)
	result.uncertain = len(result.refusals) == 0
	return result, err
}

// refusals returns the API server's objections to an update. They quote no value.
func (d *draft) refusals(src source, merged, live *unstructured.Unstructured) (texts []string, _ error) {
	errs, err := d.checker.Changes(merged, live, func() *apiextensionsv1.CustomResourceDefinition { return d.definition(src.live.Type) })
	for _, refusal := range errs {
		detail, _, _ := strings.Cut(refusal.Detail, "\n") // A diff follows.
		texts = append(texts, refusal.Field+": "+strings.TrimSuffix(cmp.Or(detail, refusal.Type.String()), "."))
	}
	slices.Sort(texts)
	return slices.Compact(texts), err
}

// definition returns a kind's CRD as it is once the sources are applied, or nil.
func (d *draft) definition(kind *snapshot.Kind) *apiextensionsv1.CustomResourceDefinition {
	live := d.snap.Definition(kind)
	crd, _ := snapshot.As[*apiextensionsv1.CustomResourceDefinition](live)
	if i := slices.IndexFunc(d.sources, func(src source) bool { return live != nil && src.live == live }); i >= 0 {
		updated := &apiextensionsv1.CustomResourceDefinition{}
		if runtime.DefaultUnstructuredConverter.FromUnstructured(d.sources[i].Object, updated) == nil {
			return updated
		}
	}
	return crd
}

// assumeUnchanged replaces each value that a snapshot file left out of live by the one in the same place of merged.
func assumeUnchanged(live, merged any) any {
	switch live := live.(type) {
	case map[string]any:
		others, _ := merged.(map[string]any)
		for key, value := range live {
			live[key] = assumeUnchanged(value, others[key])
		}
	case []any:
		others, _ := merged.([]any)
		for i := range min(len(live), len(others)) {
			live[i] = assumeUnchanged(live[i], others[i])
		}
	case string:
		if _, isString := merged.(string); redact.IsPlaceholder(live) && (isString || merged == nil) {
			return merged
		}
	}
	return live
}

// applied is what is known of the manifest that an object had last.
type applied struct {
	// manifest may be nil. Then setsReplicas may still be known.
	manifest     map[string]any
	setsReplicas *bool
}

func lastApplied(live *snapshot.Object) (previous applied) {
	if utiljson.Unmarshal([]byte(live.Annotations[corev1.LastAppliedConfigAnnotation]), &previous.manifest) != nil {
		return applied{}
	}
	return previous
}
