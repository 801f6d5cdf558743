package change

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
)

// Helm names a release, and has the flags of helm uninstall and helm upgrade that change what is deleted.
type Helm struct {
	// Namespace may be empty, if only one has a release of that name.
	Namespace, Name string
	NoHooks         bool
	// Cascade and KeepHistory are only for an uninstall.
	Cascade     metav1.DeletionPropagation
	KeepHistory bool
}

const (
	helmName = "Helm"
	succeeds = "the upgrade succeeds"
)

// Uninstall predicts helm uninstall. For a release that does not exist, the error wraps tools.ErrNoRelease.
func Uninstall(snap *snapshot.Snapshot, helm Helm) (*plan.Plan, error) {
	d := newDraft(snap, nil)
	history, err := d.tools.FindRelease(helm.Namespace, helm.Name)
	if err != nil {
		return nil, err
	}
	u := d.tools.Uninstall(history)
	d.warnOfGap(history, u.Gap)
	hooks := u.Hooks
	if helm.NoHooks {
		hooks = nil
	}
	d.runHooks(hooks, "pre-delete")
	// Helm deletes kind by kind. All that matters of its order is that webhooks go before their servers.
	like := plan.Deletion{Cause: plan.Uninstalled, Reason: "in the release " + helm.Name}
	var first, rest []*snapshot.Object
	for _, obj := range u.Deletes {
		if obj.Is(snapshot.APIService) || obj.Kind == "ValidatingWebhookConfiguration" || obj.Kind == "MutatingWebhookConfiguration" {
			first = append(first, obj)
		} else {
			rest = append(rest, obj)
		}
	}
	d.add(plan.Step{Cascade: helm.Cascade, Deletions: each(first, like)})
	d.add(plan.Step{Cascade: helm.Cascade, Deletions: each(rest, like)})
	d.runHooks(hooks, "post-delete")
	if !helm.KeepHistory {
		like.Reason = "a record of the release " + helm.Name
		d.add(plan.Step{Cascade: metav1.DeletePropagationBackground, Deletions: each(history.Records, like), NeedsSuccess: true})
	}
	d.Unseen = u.Unseen
	d.describeHooks(hooks)
	d.leave(u.Kept, "Helm keeps %s, because of the annotation "+snapshot.HelmPolicyAnnotation+" in the stored manifest.")
	d.leave(u.CRDs, "Helm never deletes what came from the chart's crds/ folder: %s.")
	d.leave(u.Strays, "Helm does not delete what only an earlier revision had: %s.")
	if len(u.NotKept) > 0 {
		d.Warnings = append(d.Warnings, plan.Warning{Code: plan.NotKept, Related: u.NotKept, Message: "The keep annotation of " +
			plan.Names(u.NotKept...) + " is not known to be in the stored manifest. " + tools.HelmKeepRemedy})
	}
	d.leaveHooks(u.Hooks)
	d.warnOfTakenOver(history, u.Deletes)
	return d.finish()
}

func (d *draft) warnOfGap(history *tools.History, gap string) {
	if gap != "" {
		d.warn(plan.Unseen, nil, "The release %s is partly unseen: %s.", history.Name, gap)
	}
}

// runHooks adds the deletes that Helm makes around the hooks of an event, and the PVCs that their Pods hold from then on.
func (d *draft) runHooks(hooks []tools.Hook, event string) {
	step := plan.Step{Cascade: metav1.DeletePropagationBackground, NeedsSuccess: true}
	for _, hook := range hooks {
		method := hook.Method(event)
		if deletion, deletes := (applier{name: helmName}).replacement(hook.Live, method); deletes && hook.Live != nil {
			step.Deletions = append(step.Deletions, deletion)
		}
		// An object that is only patched starts no Pod.
		isNew := hook.Live == nil && d.snap.Sees(schema.GroupKind{Group: hook.Group, Kind: hook.Kind}, hook.Namespace)
		if method == tools.RunsHook || method == tools.Patches && isNew {
			for _, name := range hook.Claims {
				if claim := d.snap.Find(claimKind, hook.Namespace, name); claim != nil {
					step.Mounts = append(step.Mounts, plan.Mount{Claim: claim, Hook: hook.Kind + " " + hook.Name})
				}
			}
		}
	}
	d.endMounts(hooks, event)
	d.add(step)
}

// endMounts drops the mounts of the hooks that run again at an event, since Helm then deletes their earlier Pods.
func (d *draft) endMounts(hooks []tools.Hook, event string) {
	rerun := map[[2]string]bool{}
	for _, hook := range hooks {
		if method := hook.Method(event); method == tools.RunsHook || method == tools.RunsHookAndDeletes {
			rerun[[2]string{hook.Namespace, hook.Kind + " " + hook.Name}] = true
		}
	}
	for i := range d.Steps {
		d.Steps[i].Mounts = slices.DeleteFunc(d.Steps[i].Mounts, func(m plan.Mount) bool { return rerun[[2]string{m.Claim.Namespace, m.Hook}] })
	}
}

// runUpgradeHooks is runHooks, but if Helm creates the hooks' objects, the upgrade fails at the first that exists already.
func (d *draft) runUpgradeHooks(hooks []tools.Hook, event string, creates bool) {
	slices.SortStableFunc(hooks, func(a, b tools.Hook) int { return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name)) })
	clash := slices.IndexFunc(hooks, func(h tools.Hook) bool { return h.Live != nil && slices.Contains(h.Events, event) && !h.DeletesFirst() })
	if !creates || clash < 0 {
		d.runHooks(hooks, event)
		return
	}
	// No earlier hook is in the way, so each of those has been deleted first, or is new.
	d.runHooks(hooks[:clash], event)
	d.warn(plan.Refused, hooks[clash].Live, "The upgrade fails at the %s hook %s, which exists, and whose delete policy lacks "+
		"before-hook-creation. With --server-side=true it succeeds.", event, plan.Names(hooks[clash].Live))
	d.postpone(succeeds)
	d.runHooks(hooks[clash:], event)
}

// describeHooks warns of the programs that an uninstall runs. Charts use those to delete what Helm would not.
func (d *draft) describeHooks(hooks []tools.Hook) {
	for _, hook := range hooks {
		for _, event := range []string{"pre-delete", "post-delete"} {
			if slices.Contains(hook.Events, event) && (hook.Kind == "Job" || hook.Kind == "Pod") {
				d.warn(plan.DeleteHook, hook.Live, "Helm runs %s %s as a %s hook. Whatever that deletes is not in this plan. "+
					"--no-hooks skips it.", hook.Kind, hook.Name, event)
			}
		}
	}
}

func (d *draft) leaveHooks(hooks []tools.Hook) {
	var left []*snapshot.Object
	for _, hook := range hooks {
		if hook.Live != nil {
			left = append(left, hook.Live)
		}
	}
	d.leave(left, "Helm does not uninstall what its hooks created: %s.")
}

// warnOfTakenOver warns of the deletes of objects that have since become another release's.
func (d *draft) warnOfTakenOver(history *tools.History, deletes []*snapshot.Object) {
	for _, obj := range deletes {
		if other, named := tools.ReleaseOf(obj); named && other.Name != history.Name {
			d.warn(plan.InUse, obj, "%s now belongs to the Helm release %s. Helm deletes it anyway, since the release %s still lists it.",
				plan.Names(obj), other.Name, history.Name)
		}
	}
}

// Upgrade predicts helm upgrade, to a chart that renders the manifests. For a release that does not exist, the error wraps
// tools.ErrNoRelease.
func Upgrade(snap *snapshot.Snapshot, helm Helm, to Manifests) (*plan.Plan, error) {
	d := newDraft(snap, to.Checker)
	history, err := d.tools.FindRelease(helm.Namespace, helm.Name)
	if err != nil {
		return nil, err
	}
	return d.upgrade(history, tools.Upgrading{NoHooks: helm.NoHooks, KeepsApplyMethod: true}, to)
}

func (d *draft) upgrade(history *tools.History, how tools.Upgrading, to Manifests) (*plan.Plan, error) {
	// A CRD that has moved from templates/ to crds/ is pruned.
	manifests := slices.DeleteFunc(slices.Clone(to.Objects), func(obj *unstructured.Unstructured) bool { return to.InChartCRDs[obj] })
	u := d.tools.Upgrade(history)
	d.warnOfGap(history, u.Gap)
	var hooks []tools.Hook
	var foreign []*snapshot.Object
	for _, src := range d.place(u.Inventory, manifests) {
		if hook, isHook := tools.HookOf(src.Unstructured, src.live); isHook {
			// If the deployed revision has an object of the hook's name, the hook's object is pruned, and its Pod goes too. If that
			// revision is partly unseen, assume so, which shows the larger loss.
			if _, pruned := u.Stored[src.member]; pruned || u.Stored == nil {
				hook.Claims = nil
			}
			hooks = append(hooks, hook)
			continue
		}
		d.sources = append(d.sources, src)
		if src.live != nil && !how.TakesOwnership && u.Refuses(src.live) {
			foreign = append(foreign, src.live)
		}
	}
	if how.NoHooks {
		hooks = nil
	}
	if u.Obstacle != "" {
		d.warn(plan.MayBeRefused, nil, "Helm refuses to upgrade the release %s while %s.", history.Name, u.Obstacle)
	}
	if len(foreign) > 0 {
		d.postpone(succeeds)
		d.Warnings = append(d.Warnings, plan.Warning{Code: plan.Refused, Related: foreign, Message: "Helm refuses the upgrade, " +
			"because these exist and are not marked as the release's: " + plan.Names(foreign...) + ". --take-ownership overwrites them, " +
			"and an uninstall then deletes them."})
	}
	creates := how.KeepsApplyMethod && u.ClientSide
	d.runUpgradeHooks(hooks, "pre-upgrade", creates)
	by := applier{name: helmName, previous: d.storedManifests(u), failure: "The upgrade fails there, and prunes nothing."}
	if how.UninstallsOnFailure {
		by.failure = "The upgrade fails there, and Flux is told to remedy that by uninstalling the release."
	}
	deletions, failed, err := d.update(by)
	if err != nil {
		return nil, err
	}
	d.addBackground(deletions...)
	if failed && len(foreign) == 0 {
		if how.UninstallsOnFailure {
			d.uninstallFailed(history, hooks, how)
		}
		d.postpone(succeeds)
	}
	pruning := d.prune(u.Inventory, nil, "the release "+history.Name)
	d.leave(pruning.Spared, "Helm keeps %s, because of the live annotation "+snapshot.HelmPolicyAnnotation+", and no longer manages that.")
	d.warnOfTakenOver(history, pruning.Deletes)
	d.runUpgradeHooks(hooks, "post-upgrade", creates)
	return d.finish()
}

// uninstallFailed adds the uninstall of the revision that has just failed, whose manifest is the sources.
func (d *draft) uninstallFailed(history *tools.History, hooks []tools.Hook, how tools.Upgrading) {
	like := plan.Deletion{Cause: plan.Uninstalled, Reason: "in the release " + history.Name + ", which is uninstalled once its upgrade fails"}
	if how.Reinstalls {
		like.Recreated = "Flux installs the release again"
	}
	var objects []*snapshot.Object
	for _, src := range d.sources {
		switch _, kept := src.GetAnnotations()[snapshot.HelmPolicyAnnotation]; {
		case kept:
		case src.live != nil:
			objects = append(objects, src.live)
		case src.unseen:
			d.Unseen = append(d.Unseen, src.member)
		}
	}
	d.runHooks(hooks, "pre-delete")
	d.addBackground(each(objects, like)...)
	d.runHooks(hooks, "post-delete")
	d.addBackground(each(history.Records, plan.Deletion{Cause: plan.Uninstalled, Reason: "a record of the release " + history.Name})...)
	if how.Reinstalls {
		d.endMounts(hooks, "pre-install")
		d.endMounts(hooks, "post-install")
	}
	d.describeHooks(hooks)
}

// storedManifests returns a function that gives what the release's current revision has for an object.
func (d *draft) storedManifests(u tools.Upgrade) func(source) applied {
	stored := map[tools.Member]applied{}
	for member, obj := range u.Stored {
		stored[member] = applied{setsReplicas: &obj.SetsReplicas}
	}
	if u.Record != nil {
		for _, manifest := range snapshot.StoredManifest(u.Record) {
			stored[d.tools.Place(u.Inventory, memberOf(manifest))] = applied{manifest: manifest.Object}
		}
	}
	return func(src source) applied { return stored[src.member] }
}
