package change

import (
	"cmp"
	"fmt"
	"slices"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
)

// IsManager reports whether an object is one for which a tool applies manifests: an Application, Kustomization or HelmRelease.
func IsManager(obj *snapshot.Object) bool {
	return obj.Is(tools.Application) || obj.Is(tools.Kustomization) || obj.Is(tools.HelmRelease)
}

// Sync predicts what Argo CD or Flux does once the source of a manager renders the manifests.
func Sync(snap *snapshot.Snapshot, manager *snapshot.Object, to Manifests) (*plan.Plan, error) {
	d := newDraft(snap, to.Checker)
	in, of := d.tools.InventoryOf(manager), plan.Names(manager)
	if !manager.HasBody() || in == nil {
		return nil, fmt.Errorf("what %s manages was not seen", of)
	}
	if history := d.tools.ReleaseBehind(manager); history != nil {
		d.await(manager, of, in.Pruning.Awaits)
		return d.upgrade(history, in.Applying.Upgrading, to)
	}
	if len(in.Members)+in.Unseen == 0 {
		d.warn(plan.Unseen, manager, "%s lists no objects. If it has applied any, what it prunes is not in this plan.", of)
	}
	d.sources = d.place(in, to.Objects)
	if i := slices.IndexFunc(d.sources, d.lacksNamespace); i >= 0 {
		return nil, fmt.Errorf("%s %s has no namespace, and %s gives it none", d.sources[i].GetKind(), d.sources[i].GetName(), of)
	}
	applying := in.Applying
	by := applier{name: cmp.Or(applying.Tool, "Its controller"), failure: "The sync fails there."}
	if applying.Method != nil {
		by.method = func(src source) tools.Method { return applying.Method(src.Unstructured, src.live) }
	}
	if applying.Atomic {
		by.failure = by.name + " then applies nothing, and prunes nothing."
	}
	deletions, failed, err := d.update(by)
	if err != nil {
		return nil, err
	}
	if !isHere(in) {
		d.written = nil
		d.warn(plan.Unseen, manager, "%s deploys to another cluster, so its manifests were not compared with the objects there.", of)
	}
	if failed && applying.Atomic {
		d.postpone("the manifests can be applied")
	}
	if applying.Paused {
		d.await(manager, of, in.Pruning.Awaits)
	}
	d.addBackground(deletions...)
	d.prunesFirst = applying.PrunesFirst
	pruning := d.prune(in, manager, of)
	d.leave(pruning.Spared, "Pruning is off for %s, which the new manifests lack.")
	return d.finish()
}

func (d *draft) lacksNamespace(src source) bool {
	kind := d.snap.Kind(src.member.Kind)
	return kind != nil && kind.Namespaced && src.member.Namespace == ""
}
