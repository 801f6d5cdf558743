package tools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// Application is the kind in which Argo CD records what it has applied.
var Application = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}

// argoApproval is the annotation that confirms an Application's deletion. Its value is a time, no earlier than the deletion.
const argoApproval = "argocd.argoproj.io/deletion-approved"

const (
	argoFinalizer   = "resources-finalizer.argocd.argoproj.io"
	argoTrackingID  = "argocd.argoproj.io/tracking-id"
	argoSyncOptions = "argocd.argoproj.io/sync-options"
)

func argoCD() Tool {
	return Tool{
		Finalizers: []Finalizer{{
			Rule: finalizers.Rule{
				Name: argoFinalizer + "*", Kind: Application, Remover: "Argo CD", Waits: "the objects that it manages to be deleted",
			},
			Programs: []string{"application-controller"}, Cleanup: (*Set).applicationCleanup,
		}},
		Managers:  func(s *Set) []*snapshot.Object { return s.snap.OfKind(Application) },
		Inventory: (*Set).application,
		Marks: func(obj *snapshot.Object) []Mark {
			app, _, _ := strings.Cut(obj.Annotations[argoTrackingID], ":")
			return []Mark{{Application.Kind, "", app, "applied it, according to Argo CD's annotation; no Application was seen to list it"}}
		},
		Fields: map[schema.GroupKind]string{
			Application: `spec.project spec.destination.name spec.destination.namespace spec.destination.server
				spec.syncPolicy.syncOptions spec.syncPolicy.automated spec.syncPolicy.automated.enabled spec.syncPolicy.automated.prune
				spec.syncPolicy.automated.selfHeal status.resources.group status.resources.version status.resources.kind
				status.resources.namespace status.resources.name status.resources.hook status.resources.requiresPruning
				status.resources.requiresDeletionConfirmation`,
			{Group: Application.Group, Kind: "ApplicationSet"}: `spec.syncPolicy.preserveResourcesOnDeletion spec.syncPolicy.applicationsSync
				spec.template.metadata.finalizers`,
		},
	}
}

func (s *Set) applicationCleanup(app *snapshot.Object, _ string) Cleanup {
	in := s.InventoryOf(app)
	cleanup := in.cleanup()
	if len(in.Unconfirmed) > 0 {
		first := in.Unconfirmed[0]
		cleanup.Blocked = &Block{
			Reason: fmt.Sprintf("Argo CD deletes nothing until the deletion of %s is confirmed, such as %s %s",
				term.Count(len(in.Unconfirmed), "object"), first.Kind.Kind, strings.TrimPrefix(first.Namespace+"/"+first.Name, "/")),
			Remedy: "If the deletion is intended, confirm it with the annotation " + argoApproval +
				". To keep an object, first give it the sync option Delete=false.",
			Annotation: argoApproval, Value: app.Deletion.Format(time.RFC3339),
		}
	}
	return cleanup
}

// tracked indexes objects by the Application that their annotation names.
func (s *Set) tracked() map[string][]*snapshot.Object {
	return s.index("Argo CD tracking", schema.GroupKind{}, func(obj *snapshot.Object) []string { return []string{trackingApplication(obj)} })
}

type applicationBody struct {
	Spec struct {
		Destination struct{ Server, Name, Namespace string }
		SyncPolicy  struct {
			Automated struct {
				Enabled         *bool
				SelfHeal, Prune bool
			}
			SyncOptions []string
		}
	}
	Status struct {
		Resources []struct {
			Group, Kind, Namespace, Name string
			RequiresDeletionConfirmation bool
		}
	}
}

func (s *Set) application(app *snapshot.Object) *Inventory {
	if !app.Is(Application) {
		return nil
	}
	var body applicationBody
	app.Decode(&body)
	automated := body.Spec.SyncPolicy.Automated
	enabled := automated.Enabled == nil || *automated.Enabled
	in := &Inventory{
		Kind: Application.Kind, Relation: "applies it, through Argo CD", Namespace: body.Spec.Destination.Namespace,
		Policy: metav1.DeletePropagationForeground, Heals: automated.SelfHeal && enabled,
	}
	if i := slices.IndexFunc(app.Finalizers, func(name string) bool { return strings.HasPrefix(name, argoFinalizer) }); i >= 0 {
		in.Finalizer, in.Cascades = app.Finalizers[i], true
	}
	if in.Finalizer == argoFinalizer+"/background" {
		in.Policy = metav1.DeletePropagationBackground
	}
	in.Remedy = s.applicationRemedy(app, in.Finalizer)

	var listed []Member
	for _, r := range body.Status.Resources {
		listed = append(listed, Member{schema.GroupKind{Group: r.Group, Kind: r.Kind}, r.Namespace, r.Name})
	}
	// An Application outside Argo CD's own namespace annotates its objects with NAMESPACE_NAME.
	marked := s.tracked()[app.Namespace+"_"+app.Name]
	if marked == nil {
		marked = s.tracked()[app.Name]
	}
	// Argo CD may know this cluster by any name or URL. Then only its tracking annotations show that it deploys here.
	in.Local = len(marked) > 0 || s.isLocal(body.Spec.Destination.Server, body.Spec.Destination.Name)
	s.gather(in, marked, listed, func(obj *snapshot.Object) bool { return hasInstanceLabel(obj, app) })
	in.Pruning = Pruning{Policy: metav1.DeletePropagationForeground, Unseen: in.UnseenPruned}
	in.Pruning.Deletes, in.Pruning.Spared = split(in.Members, func(obj *snapshot.Object) bool {
		return strings.Contains(obj.Annotations[argoSyncOptions], "Prune=false")
	})
	if !automated.Prune || !enabled {
		in.Pruning.Awaits = "somebody syncs it with pruning"
	}
	if slices.Contains(body.Spec.SyncPolicy.SyncOptions, "Delete=false") {
		in.UnseenPruned = nil
	}

	spared := func(obj *snapshot.Object) bool {
		return argoSpares(obj, body.Spec.SyncPolicy.SyncOptions) || obj == app
	}
	in.Pruned = slices.DeleteFunc(slices.Clone(in.Members), spared)
	if app.Terminating && in.Cascades && !isApproved(app) {
		for i, r := range body.Status.Resources {
			obj := s.find(listed[i])
			gone := obj == nil && in.Local && s.snap.Sees(listed[i].Kind, r.Namespace)
			if r.RequiresDeletionConfirmation && !gone && (obj == nil || !spared(obj)) {
				in.Unconfirmed = append(in.Unconfirmed, listed[i])
			}
		}
	}
	return in
}

func (s *Set) isLocal(server, name string) bool {
	if server != "" {
		return snapshot.IsArgoLocalServer(server)
	}
	return cmp.Or(name, "in-cluster") == "in-cluster" || slices.Contains(cached(s, "Argo CD clusters", func() []string { return localClusters(s.snap) }), name)
}

func localClusters(snap *snapshot.Snapshot) (names []string) {
	for _, secret := range snap.OfKind(snapshot.Secret) {
		if secret.Summary != nil && secret.Summary.LocalCluster != "" {
			names = append(names, secret.Summary.LocalCluster)
		}
	}
	return names
}

// trackingApplication returns the Application that an object's annotation names: APP:GROUP/KIND:NAMESPACE/NAME.
// An annotation that was copied from another object does not count.
func trackingApplication(obj *snapshot.Object) string {
	app, id, _ := strings.Cut(obj.Annotations[argoTrackingID], ":")
	kind, place, _ := strings.Cut(id, ":")
	namespace, name, _ := strings.Cut(place, "/")
	if name != obj.Name || kind != obj.Type.Group+"/"+obj.Kind || obj.Namespace != "" && namespace != obj.Namespace {
		return ""
	}
	return app
}

// hasInstanceLabel supports Argo CD's label tracking. Helm charts set one of these labels too, so it ignores Helm's objects.
func hasInstanceLabel(obj, app *snapshot.Object) bool {
	if _, byHelm := ReleaseOf(obj); byHelm || obj.Annotations[argoTrackingID] != "" {
		return false
	}
	instance := cmp.Or(obj.Labels["argocd.argoproj.io/instance"], obj.Labels["app.kubernetes.io/instance"])
	return instance == app.Name || instance == app.Namespace+"_"+app.Name
}

// argoSpares reports whether an object survives the deletion of its Application.
// Unlike Helm, Argo CD reads the keep annotation from the live object.
func argoSpares(obj *snapshot.Object, applicationOptions []string) bool {
	items := func(annotation string) []string {
		list := strings.Split(obj.Annotations[annotation], ",")
		for i := range list {
			list[i] = strings.TrimSpace(list[i])
		}
		return list
	}
	options := append(items(argoSyncOptions), applicationOptions...)
	first := slices.IndexFunc(options, func(option string) bool { return strings.HasPrefix(option, "Delete=") })
	return first >= 0 && options[first] == "Delete=false" || obj.Is(snapshot.CustomResourceDefinition) ||
		slices.Contains(items(snapshot.HelmPolicyAnnotation), "keep")
}

func isApproved(app *snapshot.Object) bool {
	approved, err := time.Parse(time.RFC3339, app.Annotations[argoApproval])
	return err == nil && !approved.Before(app.Deletion)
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
