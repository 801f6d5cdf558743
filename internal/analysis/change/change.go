// Package change predicts what is lost when an application is uninstalled, or gets new manifests. It does no I/O.
//
// For each tool it works out the deletes that the tool makes: helm.go, gitops.go and kubectl.go. update.go merges each manifest
// into its live object, which finds immutable fields and scale-downs. Package plan then follows the deletes through their
// cascade, in a snapshot that has the updates.
package change

import (
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
)

// Manifests are all the objects that an application is to have.
type Manifests struct {
	Objects []*unstructured.Unstructured
	// InChartCRDs has the Objects that are from a chart's crds/ folder. A Helm upgrade ignores those.
	InChartCRDs map[*unstructured.Unstructured]bool
	Checker     Checker
}

// Checker is the API server's validation of an update. Package apiserver/immutable has it.
type Checker interface {
	Changes(obj, old *unstructured.Unstructured, crd func() *apiextensionsv1.CustomResourceDefinition) (field.ErrorList, error)
}

// Keep is what a snapshot should keep, so that manifests can be compared with what was applied before.
func Keep() snapshot.Keep { return snapshot.Keep{Applied: true, Secrets: true} }

// Needs adds to a plan's needs the objects that the manifests update, and the records of the Helm release, if one is named.
func Needs(needs snapshot.Needs, release string, manifests []*unstructured.Unstructured) snapshot.Needs {
	named := map[tools.Member]bool{}
	for _, manifest := range manifests {
		named[tools.Member{Kind: manifest.GroupVersionKind().GroupKind(), Name: manifest.GetName()}] = true
	}
	// Which release a HelmRelease has is known only once it has been read.
	targets, _ := snapshot.ParseTargets(needs.Targets)
	anyRelease := slices.ContainsFunc(targets, func(target snapshot.Named) bool {
		return target.Type == "hr" || strings.HasPrefix(strings.ToLower(target.Type), "helmrelease")
	})
	needs.Whole = func(obj *snapshot.Object) bool {
		kind := obj.GroupVersionKind().GroupKind()
		return named[tools.Member{Kind: kind, Name: obj.Name}] || kind == autoscalerKind && len(manifests) > 0 ||
			obj.IsHelmRecord() && (anyRelease || obj.Labels["name"] == release) && obj.Labels["status"] != "superseded"
	}
	return needs
}

// A source is a manifest, in the place where its tool applies it.
type source struct {
	*unstructured.Unstructured
	member tools.Member
	// live is nil if the object is new, or unseen.
	live *snapshot.Object
	// unseen means that the object may exist, but was not seen.
	unseen bool
}

// A draft is a plan.Change that is being worked out.
type draft struct {
	plan.Change
	snap    *snapshot.Snapshot
	tools   *tools.Set
	checker Checker
	// sources are the manifests that the tool applies, and written what the objects become.
	sources []source
	written []*unstructured.Unstructured
	spared  []spared
	// prunesFirst means that the tool prunes before it updates.
	prunesFirst bool
	// autoscaled has the workloads that a HorizontalPodAutoscaler scales. It is filled on first use.
	autoscaled map[tools.Member]bool
}

func newDraft(snap *snapshot.Snapshot, checker Checker) *draft {
	return &draft{snap: snap, tools: tools.New(snap), checker: checker}
}

// place returns copies of the manifests, each where the inventory's tool applies it.
func (d *draft) place(in *tools.Inventory, manifests []*unstructured.Unstructured) []source {
	sources := make([]source, len(manifests))
	for i, manifest := range manifests {
		member := d.tools.Place(in, memberOf(manifest))
		src := source{Unstructured: manifest.DeepCopy(), member: member}
		src.SetNamespace(member.Namespace)
		src.SetName(member.Name)
		if isHere(in) {
			src.live = d.snap.Find(member.Kind, member.Namespace, member.Name)
			src.unseen = src.live == nil && !d.snap.Sees(member.Kind, member.Namespace)
		}
		sources[i] = src
	}
	if isHere(in) && d.snap.Discovered() {
		d.warnOfUnknownKinds(manifests)
	}
	return sources
}

// warnOfUnknownKinds names each kind that the cluster lacks and no manifest defines. A misspelt one leaves its live object to be pruned.
func (d *draft) warnOfUnknownKinds(manifests []*unstructured.Unstructured) {
	known := map[schema.GroupKind]bool{}
	for _, manifest := range manifests {
		if memberOf(manifest).Kind == snapshot.CustomResourceDefinition {
			group, _, _ := unstructured.NestedString(manifest.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(manifest.Object, "spec", "names", "kind")
			known[schema.GroupKind{Group: group, Kind: kind}] = true
		}
	}
	for _, manifest := range manifests {
		if kind := memberOf(manifest).Kind; !known[kind] && d.snap.Kind(kind) == nil {
			known[kind] = true
			d.warn(plan.MayBeRefused, nil, "The cluster has no kind %s, which the manifest of %s has. Unless that is installed first, "+
				"the change fails. Check its spelling.", kind, manifest.GetName())
		}
	}
}

// isHere reports whether an inventory's tool is known to deploy to this cluster.
func isHere(in *tools.Inventory) bool { return in.Local || len(in.Members) > 0 }

func memberOf(manifest *unstructured.Unstructured) tools.Member {
	return tools.Member{Kind: manifest.GroupVersionKind().GroupKind(), Namespace: manifest.GetNamespace(), Name: manifest.GetName()}
}

func (d *draft) warn(code plan.WarningCode, obj *snapshot.Object, format string, args ...any) {
	d.Warnings = append(d.Warnings, plan.Warning{Code: code, Object: obj, Message: fmt.Sprintf(format, args...)})
}

// spared are objects that the tool does not delete. The format says why, and has one verb for their names.
type spared struct {
	objects []*snapshot.Object
	format  string
}

// leave records objects that the tool spares.
func (d *draft) leave(objects []*snapshot.Object, format string) {
	d.spared = append(d.spared, spared{objects, format})
}

// noteSpared notes the spared objects that do stay. The others go with their namespace, their CRD or an owner.
func (d *draft) noteSpared(p *plan.Plan) {
	lost := map[types.UID]bool{}
	for _, e := range slices.Concat(p.Deleted, p.Stuck, p.Later) {
		lost[e.Object.UID] = true
	}
	for _, group := range d.spared {
		left := slices.DeleteFunc(slices.Clone(group.objects), func(obj *snapshot.Object) bool { return lost[obj.UID] })
		if len(left) > 0 {
			p.Notes = append(p.Notes, plan.Warning{Code: plan.LeftBehind, Related: left, Message: fmt.Sprintf(group.format, plan.Names(left...))})
		}
	}
}

// postpone makes the steps that are added from now on wait for something.
func (d *draft) postpone(until string) {
	if d.Until == "" {
		d.Until = until
	} else if !strings.Contains(d.Until, until) {
		d.Until += " and " + until
	}
}

// await is postpone for something that a manager waits for, which may be nothing.
func (d *draft) await(manager *snapshot.Object, of, until string) {
	if until != "" && !strings.Contains(d.Until, until) {
		d.postpone(until)
		d.warn(plan.PruneWaits, manager, "Nothing is pruned from %s until %s. The plan lists what goes then as later.", of, until)
	}
}

func (d *draft) add(step plan.Step) {
	if len(step.Deletions)+len(step.Mounts) > 0 {
		step.Deferred = d.Until != ""
		d.Steps = append(d.Steps, step)
	}
}

func (d *draft) addBackground(deletions ...plan.Deletion) {
	d.add(plan.Step{Cascade: metav1.DeletePropagationBackground, Deletions: deletions})
}

// each returns a copy of a deletion for each object.
func each(objects []*snapshot.Object, like plan.Deletion) []plan.Deletion {
	deletions := make([]plan.Deletion, len(objects))
	for i, obj := range objects {
		deletions[i] = like
		deletions[i].Object = obj
	}
	return deletions
}

// prune adds the deletes of what the sources lack. of names what is pruned, and manager may be nil.
func (d *draft) prune(in *tools.Inventory, manager *snapshot.Object, of string) tools.Pruning {
	desired := make([]tools.Member, len(d.sources))
	for i, src := range d.sources {
		desired[i] = src.member
	}
	// The sources are in place already.
	p := d.tools.Prune(&tools.Inventory{Pruning: in.Pruning}, desired)
	if len(p.Deletes)+len(p.Unseen) > 0 {
		d.await(manager, of, p.Awaits)
	}
	if len(p.Deletes) > 1 && !slices.ContainsFunc(d.sources, func(src source) bool { return src.live != nil }) {
		d.warn(plan.PrunesAll, manager, "None of the manifests names an object that exists, so all of %s is pruned. "+
			"Check that they were rendered with its name and namespace.", of)
	}
	d.add(plan.Step{Cascade: p.Policy, Deletions: each(p.Deletes, plan.Deletion{
		By: manager, Cause: plan.Dropped, Reason: "in " + of + ", but not in the new manifests",
	})})
	d.Unseen = append(d.Unseen, p.Unseen...)
	return p
}

// finish simulates the deletes, after the updates.
func (d *draft) finish() (_ *plan.Plan, err error) {
	deleted := map[*snapshot.Object]bool{}
	for _, step := range d.Steps {
		for _, deletion := range step.Deletions {
			deleted[deletion.Object] = true
		}
	}
	d.dropLateRetains()
	// A plan lists only what exists today, so leave out the new objects that would be deleted at once.
	written := slices.DeleteFunc(d.written, func(obj *unstructured.Unstructured) bool {
		kind := d.snap.Kind(obj.GroupVersionKind().GroupKind())
		return kind == nil || isWiring(kind.GroupKind()) ||
			obj.GetUID() == "" && (deleted[d.snap.NamespaceNamed(obj.GetNamespace())] || deleted[d.snap.Definition(kind)])
	})
	after := d.snap
	if len(written) > 0 {
		if after, err = d.snap.With(written); err != nil {
			return nil, err
		}
	}
	p := plan.Apply(d.snap, after, d.Change)
	d.noteSpared(p)
	return p, nil
}

// isWiring reports whether a kind connects the API server to Pods. The simulation ignores writes to those: it starts no Pods, so
// it would take a new webhook for one that is down, and refuse deletes that succeed.
func isWiring(kind schema.GroupKind) bool {
	return kind.Group == "admissionregistration.k8s.io" || kind == serviceKind || kind == snapshot.APIService ||
		kind == snapshot.CustomResourceDefinition
}
