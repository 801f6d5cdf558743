package tools

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// This file follows Argo CD 3.6: finalizeApplicationDeletion and finalizeProjectDeletion in its application controller, and
// pruneObject in its sync engine.

// Application is the kind in which Argo CD records what it has applied.
var Application = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}

var appProject = schema.GroupKind{Group: Application.Group, Kind: "AppProject"}

const (
	argoFinalizer   = "resources-finalizer.argocd.argoproj.io"
	argoTrackingID  = "argocd.argoproj.io/tracking-id"
	argoSyncOptions = "argocd.argoproj.io/sync-options"
	argoSkip        = "argocd.argoproj.io/skip-reconcile"
	// argoApproval confirms an Application's deletion. Its value is a time, no earlier than the deletion.
	argoApproval = "argocd.argoproj.io/deletion-approved"
)

func argoCD() Tool {
	row := func(name string, kind schema.GroupKind, waits finalizers.Wait, cleanup func(*Set, *snapshot.Object, string) Cleanup) Finalizer {
		return Finalizer{
			Rule:     finalizers.Rule{Name: name, Kind: kind, Remover: "Argo CD", Waits: waits},
			Programs: []string{"application-controller"}, Cleanup: cleanup,
		}
	}
	return Tool{
		Finalizers: []Finalizer{
			row(argoFinalizer+"*", Application, "the objects that it manages to be deleted", (*Set).applicationCleanup),
			row("pre-delete-finalizer.argocd.argoproj.io*", Application, "its PreDelete hooks", (*Set).argoHookCleanup),
			row("post-delete-finalizer.argocd.argoproj.io*", Application, "its PostDelete hooks", (*Set).argoHookCleanup),
			row(argoFinalizer, appProject, "its Applications to be deleted", (*Set).projectCleanup),
		},
		Managers:  func(s *Set) []*snapshot.Object { return s.snap.OfKind(Application) },
		Inventory: (*Set).application,
		Marks: func(obj *snapshot.Object) []Mark {
			return []Mark{{
				Application.Kind, "", annotatedApplication(obj), "applied it, according to Argo CD's annotation; no Application was seen to list it",
			}}
		},
		Fields: map[schema.GroupKind]string{
			Application: `spec.project spec.destination.name spec.destination.namespace spec.destination.server
				spec.syncPolicy.syncOptions spec.syncPolicy.managedNamespaceMetadata spec.syncPolicy.automated
				spec.syncPolicy.automated.enabled spec.syncPolicy.automated.prune spec.syncPolicy.automated.selfHeal
				status.resources.group status.resources.version status.resources.kind status.resources.namespace status.resources.name
				status.resources.hook status.resources.requiresPruning status.resources.requiresDeletionConfirmation`,
			appProject: "spec.sourceNamespaces",
			{Group: Application.Group, Kind: "ApplicationSet"}: `spec.syncPolicy.preserveResourcesOnDeletion spec.syncPolicy.applicationsSync
				spec.template.metadata.finalizers`,
		},
	}
}

type applicationBody struct {
	Spec struct {
		Project     string
		Destination struct{ Server, Name, Namespace string }
		SyncPolicy  struct {
			Automated struct {
				Enabled         *bool
				SelfHeal, Prune bool
			}
			SyncOptions              []string
			ManagedNamespaceMetadata *struct{}
		}
	}
	Status struct{ Resources []applicationResource }
}

type applicationResource struct {
	Group, Kind, Namespace, Name                  string
	RequiresPruning, RequiresDeletionConfirmation bool
}

func (r applicationResource) member() Member {
	return Member{schema.GroupKind{Group: r.Group, Kind: r.Kind}, r.Namespace, r.Name}
}

func readApplication(app *snapshot.Object) *applicationBody {
	body := &applicationBody{}
	app.Decode(body)
	return body
}

// option returns the value of a sync option for an object, which may be nil. Its own annotation overrides the Application.
func (b *applicationBody) option(obj *snapshot.Object, key string) string {
	for _, option := range slices.Concat(annotationItems(obj, argoSyncOptions), b.Spec.SyncPolicy.SyncOptions) {
		if value, found := strings.CutPrefix(option, key+"="); found {
			return value
		}
	}
	return ""
}

func (b *applicationBody) isAutomated(app *snapshot.Object) bool {
	enabled := b.Spec.SyncPolicy.Automated.Enabled
	return (enabled == nil || *enabled) && !isSkipped(app)
}

func annotationItems(obj *snapshot.Object, key string) (items []string) {
	if obj != nil {
		for item := range strings.SplitSeq(obj.Annotations[key], ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

func isSkipped(app *snapshot.Object) bool {
	skipped, _ := strconv.ParseBool(app.Annotations[argoSkip]) // Argo CD ignores any other value.
	return skipped
}

func (s *Set) application(app *snapshot.Object) *Inventory {
	if !app.Is(Application) {
		return nil
	}
	body := readApplication(app)
	in := &Inventory{
		Kind: Application.Kind, Relation: "applies it, through Argo CD", Namespace: body.Spec.Destination.Namespace,
		Policy: metav1.DeletePropagationForeground, Applying: argoApplying(body),
	}
	if i := slices.IndexFunc(app.Finalizers, func(name string) bool { return strings.HasPrefix(name, argoFinalizer) }); i >= 0 {
		in.Finalizer, in.Cascades = app.Finalizers[i], true
	}
	if in.Finalizer == argoFinalizer+"/background" {
		in.Policy = metav1.DeletePropagationBackground
	}
	in.Remedy = s.applicationRemedy(app, in.Finalizer)
	s.gatherApplication(in, app, body)
	in.Pruning = argoPruning(in, app, body)
	if body.option(nil, "Delete") == "false" {
		in.UnseenPruned = nil
	}
	in.Pruned, _ = split(in.Members, func(obj *snapshot.Object) bool {
		// Unlike Helm, Argo CD reads the keep annotation from the live object.
		return !argoMayDelete(obj, app) || obj == app || obj.Is(snapshot.CustomResourceDefinition) ||
			body.option(obj, "Delete") == "false" || slices.Contains(annotationItems(obj, snapshot.HelmPolicyAnnotation), "keep")
	})
	if body.Spec.SyncPolicy.Automated.SelfHeal && body.isAutomated(app) {
		extraneous := map[Member]bool{}
		for _, r := range body.Status.Resources {
			extraneous[r.member()] = r.RequiresPruning
		}
		in.Restores, _ = split(in.Members, func(obj *snapshot.Object) bool {
			return extraneous[memberOf(obj)] || isArgoHook(obj) || hasCopiedTracking(obj)
		})
	}
	return in
}

func (s *Set) gatherApplication(in *Inventory, app *snapshot.Object, body *applicationBody) {
	var listed []Member
	for _, r := range body.Status.Resources {
		listed = append(listed, r.member())
	}
	tracked := s.index("Argo CD tracking", schema.GroupKind{}, func(obj *snapshot.Object) []string {
		if hasCopiedTracking(obj) && len(obj.Owners) > 0 {
			return nil // It inherited its owner's annotations.
		}
		return []string{annotatedApplication(obj)}
	})
	// An Application outside Argo CD's own namespace annotates its objects with NAMESPACE_NAME.
	marked := tracked[app.Namespace+"_"+app.Name]
	if marked == nil {
		marked = tracked[app.Name]
	}
	// Argo CD may know this cluster by any name or URL. Then only its tracking annotations show that it deploys here.
	in.Local = s.isLocal(body.Spec.Destination.Server, body.Spec.Destination.Name) ||
		slices.ContainsFunc(marked, func(obj *snapshot.Object) bool { return !hasCopiedTracking(obj) })
	if !in.Local {
		marked = nil
	}
	s.gather(in, marked, listed, func(obj *snapshot.Object) bool { return hasInstanceLabel(obj, app) })
}

// argoMayDelete reports false for a member that has an owner, or that another Application has taken over.
func argoMayDelete(obj, app *snapshot.Object) bool {
	tracker := annotatedApplication(obj)
	return len(obj.Owners) == 0 && (tracker == "" || isInstanceName(tracker, app))
}

func isInstanceName(instance string, app *snapshot.Object) bool {
	return instance == app.Name || instance == app.Namespace+"_"+app.Name
}

func isArgoHook(obj *snapshot.Object) bool {
	if hook, isSet := obj.Annotations["argocd.argoproj.io/hook"]; isSet {
		return hook != "Skip"
	}
	hook, isSet := obj.Annotations["helm.sh/hook"]
	return isSet && hook != "crd-install"
}

// argoPruning differs from a delete: a sync prunes CRDs, and heeds neither Delete=false nor Helm's keep annotation.
func argoPruning(in *Inventory, app *snapshot.Object, body *applicationBody) Pruning {
	p := Pruning{Policy: metav1.DeletePropagationForeground}
	switch body.option(nil, "PrunePropagationPolicy") {
	case "background":
		p.Policy = metav1.DeletePropagationBackground
	case "orphan":
		p.Policy = metav1.DeletePropagationOrphan
	}
	if body.option(nil, "Prune") != "false" {
		p.Unseen = in.UnseenPruned
	}
	// These are never in the source, so they do not leave it.
	candidates, _ := split(in.Members, func(obj *snapshot.Object) bool {
		isManagedNamespace := obj.IsNamespace() && obj.Name == in.Namespace && body.Spec.SyncPolicy.ManagedNamespaceMetadata != nil
		return isManagedNamespace || isArgoHook(obj) || hasCopiedTracking(obj)
	})
	p.Deletes, p.Spared = split(candidates, func(obj *snapshot.Object) bool {
		return !argoMayDelete(obj, app) || body.option(obj, "Prune") == "false"
	})
	if !body.Spec.SyncPolicy.Automated.Prune || !body.isAutomated(app) {
		p.Awaits = "somebody syncs it with pruning"
	}
	return p
}

func (s *Set) applicationCleanup(app *snapshot.Object, _ string) Cleanup {
	in, body := s.InventoryOf(app), readApplication(app)
	cleanup := s.argoCleanup(app, body)
	if cleanup.Blocked == nil {
		cleanup.Blocked = s.argoConfirmation(app, body)
	}
	// The highest sync wave goes first.
	cleanup.Deletes = slices.SortedStableFunc(slices.Values(in.Pruned), func(a, b *snapshot.Object) int {
		return cmp.Compare(syncWave(b), syncWave(a))
	})
	for i := 1; i < len(cleanup.Deletes); i++ {
		if syncWave(cleanup.Deletes[i]) != syncWave(cleanup.Deletes[i-1]) {
			cleanup.Waves = append(cleanup.Waves, i)
		}
	}
	cleanup.Policy, cleanup.AwaitsDeleted = in.Policy, true
	return cleanup
}

func syncWave(obj *snapshot.Object) int {
	wave, err := strconv.Atoi(obj.Annotations["argocd.argoproj.io/sync-wave"])
	if err != nil {
		wave, _ = strconv.Atoi(obj.Annotations["helm.sh/hook-weight"]) // The default is 0.
	}
	return wave
}

// argoHookCleanup assumes that the hooks succeed.
func (s *Set) argoHookCleanup(app *snapshot.Object, finalizer string) Cleanup {
	cleanup := s.argoCleanup(app, readApplication(app))
	if !strings.HasSuffix(finalizer, "/cleanup") {
		cleanup.Destroys = &Loss{What: "whatever its delete hooks clean up"}
	}
	return cleanup
}

// argoCleanup returns what all of an Application's finalizers have in common.
func (s *Set) argoCleanup(app *snapshot.Object, body *applicationBody) (cleanup Cleanup) {
	if isSkipped(app) {
		cleanup.Blocked = &Block{
			Reason: "Argo CD ignores it, since it has the annotation " + argoSkip,
			Remedy: "If the deletion is intended, set the annotation " + argoSkip + " to false.", Annotation: argoSkip, Value: "false",
		}
	}
	projects := s.index("by name", appProject, func(obj *snapshot.Object) []string { return []string{obj.Name} })
	cleanup.LacksCredentials = s.snap.Kind(appProject) != nil && s.snap.Sees(appProject, "") &&
		len(projects[cmp.Or(body.Spec.Project, "default")]) == 0
	if in := s.InventoryOf(app); in.Cascades {
		// While any member is terminating, even one that it would spare, Argo CD deletes no other.
		for _, obj := range in.Members {
			if obj.Terminating && obj != app && argoMayDelete(obj, app) {
				cleanup.Waits = append(cleanup.Waits, Wait{Object: obj, Reason: "is managed by the Application, and is still terminating"})
			}
		}
	}
	return cleanup
}

// argoConfirmation returns a Block if Argo CD wants the deletion confirmed. An approval from before the delete does not count.
func (s *Set) argoConfirmation(app *snapshot.Object, body *applicationBody) *Block {
	approved, err := time.Parse(time.RFC3339, app.Annotations[argoApproval])
	if err == nil && app.Terminating && !approved.Before(app.Deletion) {
		return nil
	}
	in, pruned := s.InventoryOf(app), map[Member]bool{}
	for _, obj := range in.Pruned {
		pruned[memberOf(obj)] = true
	}
	for _, member := range in.UnseenPruned {
		pruned[member] = true
	}
	unconfirmed := slices.DeleteFunc(slices.Clone(body.Status.Resources), func(r applicationResource) bool {
		return !r.RequiresDeletionConfirmation || !pruned[r.member()]
	})
	if len(unconfirmed) == 0 {
		return nil
	}
	first := unconfirmed[0]
	return &Block{
		Reason: fmt.Sprintf("Argo CD deletes nothing until the deletion of %s is confirmed, such as %s %s",
			term.Count(len(unconfirmed), "object"), first.Kind, strings.TrimPrefix(first.Namespace+"/"+first.Name, "/")),
		Remedy: "If the deletion is intended, confirm it with the annotation " + argoApproval +
			". To keep an object, first give it the sync option Delete=false.",
		Annotation: argoApproval, Value: app.Deletion.Format(time.RFC3339),
	}
}

func (s *Set) projectCleanup(project *snapshot.Object, _ string) Cleanup {
	var body struct {
		Spec struct{ SourceNamespaces []string }
	}
	project.Decode(&body)
	cleanup := Cleanup{Unseen: []*snapshot.Gap{s.snap.Unseen(Application, project.Namespace)}}
	apps := s.index("by project", Application, func(app *snapshot.Object) []string {
		return []string{cmp.Or(readApplication(app).Spec.Project, "default")}
	})
	for _, app := range apps[project.Name] {
		if app.Namespace == project.Namespace || slices.ContainsFunc(body.Spec.SourceNamespaces, func(pattern string) bool {
			matches, _ := path.Match(pattern, app.Namespace) // A malformed pattern matches nothing.
			return matches
		}) {
			cleanup.Waits = append(cleanup.Waits, Wait{Object: app, Reason: "belongs to the project"})
		}
	}
	return cleanup
}

func (s *Set) isLocal(server, name string) bool {
	if server != "" {
		return snapshot.IsArgoLocalServer(server)
	}
	local := s.index("Argo CD's names for this cluster", snapshot.Secret, func(secret *snapshot.Object) []string {
		if secret.Summary == nil {
			return nil
		}
		return []string{secret.Summary.LocalCluster}
	})
	return cmp.Or(name, "in-cluster") == "in-cluster" || len(local[name]) > 0
}

// annotatedApplication returns the Application that an object's tracking annotation names: APP:GROUP/KIND:NAMESPACE/NAME.
func annotatedApplication(obj *snapshot.Object) string {
	app, _, _ := strings.Cut(obj.Annotations[argoTrackingID], ":")
	return app
}

// hasCopiedTracking reports whether an object's tracking annotation describes another object. Argo CD never prunes such
// an object, but does delete it with the Application.
func hasCopiedTracking(obj *snapshot.Object) bool {
	app, id, _ := strings.Cut(obj.Annotations[argoTrackingID], ":")
	kind, place, _ := strings.Cut(id, ":")
	namespace, name, _ := strings.Cut(place, "/")
	return app != "" && (name != obj.Name || kind != obj.Type.Group+"/"+obj.Kind || obj.Namespace != "" && namespace != obj.Namespace)
}

func isAppliedByArgo(obj *snapshot.Object) bool {
	return annotatedApplication(obj) != "" && !hasCopiedTracking(obj)
}

// hasInstanceLabel supports Argo CD's label tracking. Helm charts set one of these labels too, so it ignores Helm's objects.
func hasInstanceLabel(obj, app *snapshot.Object) bool {
	if _, byHelm := ReleaseOf(obj); byHelm || obj.Annotations[argoTrackingID] != "" {
		return false
	}
	return isInstanceName(cmp.Or(obj.Labels["argocd.argoproj.io/instance"], obj.Labels["app.kubernetes.io/instance"]), app)
}

// applicationRemedy says how to remove the finalizer for good: an ApplicationSet puts it back on a live Application.
func (s *Set) applicationRemedy(app *snapshot.Object, finalizer string) string {
	ref := app.Controller()
	if app.Terminating || ref == nil || ref.Kind != "ApplicationSet" {
		return "remove its finalizer " + finalizer
	}
	var set struct {
		Spec struct {
			Template struct{ Metadata struct{ Finalizers []string } }
		}
	}
	if obj := s.snap.Get(ref.UID); obj != nil {
		obj.Decode(&set)
	}
	remedy := "set spec.syncPolicy.preserveResourcesOnDeletion to true in its ApplicationSet, "
	if slices.Contains(set.Spec.Template.Metadata.Finalizers, finalizer) {
		remedy += "remove the finalizer from the ApplicationSet's template, "
	}
	return remedy + "and check that the Application has lost the finalizer " + finalizer
}

// argoApplying is not Atomic: Argo CD's dry run is on the client.
func argoApplying(body *applicationBody) Applying {
	prunesFirst := body.option(nil, "PruneLast") != "true"
	return Applying{Tool: "Argo CD", PrunesFirst: prunesFirst, Method: func(manifest metav1.Object, live *snapshot.Object) Method {
		if method, isHook := argoHookMethod(manifest.GetAnnotations()); isHook {
			return method
		}
		options := helmItems(manifest.GetAnnotations(), argoSyncOptions)
		if live != nil {
			options = append(options, helmItems(live.Annotations, argoSyncOptions)...)
		}
		replaces := slices.Contains(options, "replace=true") || slices.Contains(body.Spec.SyncPolicy.SyncOptions, "Replace=true")
		switch {
		case live == nil, !slices.Contains(options, "force=true"):
			return Patches
		case !replaces:
			return ReplacesIfRefused
		case live.IsNamespace(), live.Is(snapshot.CustomResourceDefinition):
			return Patches
		}
		return Replaces
	}}
}

// argoHookMethod returns what a sync does to a hook. Argo CD runs Helm's install and upgrade hooks as its own, at every sync.
func argoHookMethod(annotations map[string]string) (_ Method, isHook bool) {
	events := helmItems(annotations, "argocd.argoproj.io/hook")
	if events == nil {
		events = slices.DeleteFunc(helmItems(annotations, helmHook), func(event string) bool { return event == "crd-install" })
	}
	runs := slices.ContainsFunc(events, func(event string) bool {
		return strings.HasSuffix(event, "sync") || strings.HasSuffix(event, "-install") || strings.HasSuffix(event, "-upgrade")
	})
	policies := slices.Concat(helmItems(annotations, "argocd.argoproj.io/hook-delete-policy"), helmItems(annotations, helmHookPolicy))
	has := func(own, helms string) bool {
		return slices.Contains(policies, own) || slices.Contains(policies, helms)
	}
	switch {
	case !runs:
		return Skips, len(events) > 0
	case has("hooksucceeded", "hook-succeeded"):
		return RunsHookAndDeletes, true
	case has("hookfailed", "hook-failed") && !has("beforehookcreation", "before-hook-creation"):
		return Patches, true
	}
	return RunsHook, true
}
