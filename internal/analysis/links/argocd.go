package links

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Application is the kind in which Argo CD records what it has applied.
var Application = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}

// ArgoApproval is the annotation that confirms an Application's deletion. Its value is a time, no earlier than the deletion.
const ArgoApproval = "argocd.argoproj.io/deletion-approved"

const (
	argoFinalizer   = "resources-finalizer.argocd.argoproj.io"
	argoTrackingID  = "argocd.argoproj.io/tracking-id"
	argoSyncOptions = "argocd.argoproj.io/sync-options"
)

type applicationBody struct {
	Spec struct {
		Destination struct{ Server, Name string }
		SyncPolicy  struct {
			Automated struct {
				Enabled  *bool
				SelfHeal bool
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

func (t *Tools) application(app *snapshot.Object) *Inventory {
	var body applicationBody
	app.Decode(&body)
	automated := body.Spec.SyncPolicy.Automated
	in := &Inventory{Policy: metav1.DeletePropagationForeground, Heals: automated.SelfHeal && (automated.Enabled == nil || *automated.Enabled)}
	if i := slices.IndexFunc(app.Finalizers, func(name string) bool { return strings.HasPrefix(name, argoFinalizer) }); i >= 0 {
		in.Finalizer, in.Cascades = app.Finalizers[i], true
	}
	if in.Finalizer == argoFinalizer+"/background" {
		in.Policy = metav1.DeletePropagationBackground
	}
	in.Remedy = t.applicationRemedy(app, in.Finalizer)

	var listed []Member
	for _, r := range body.Status.Resources {
		listed = append(listed, Member{schema.GroupKind{Group: r.Group, Kind: r.Kind}, r.Namespace, r.Name})
	}
	// An Application outside Argo CD's own namespace annotates its objects with NAMESPACE_NAME.
	marked := t.tracked()[app.Namespace+"_"+app.Name]
	if marked == nil {
		marked = t.tracked()[app.Name]
	}
	// Argo CD may know this cluster by any name or URL. Then only its tracking annotations show that it deploys here.
	in.Local = len(marked) > 0 || t.isLocal(body.Spec.Destination.Server, body.Spec.Destination.Name)
	t.gather(in, marked, listed, func(obj *snapshot.Object) bool { return hasInstanceLabel(obj, app) })
	if slices.Contains(body.Spec.SyncPolicy.SyncOptions, "Delete=false") {
		in.UnseenPruned = nil
	}

	spared := func(obj *snapshot.Object) bool {
		return argoSpares(obj, body.Spec.SyncPolicy.SyncOptions) || obj == app
	}
	in.Pruned = slices.DeleteFunc(slices.Clone(in.Members), spared)
	if app.Terminating && in.Cascades && !isApproved(app) {
		for i, r := range body.Status.Resources {
			obj := t.find(listed[i])
			gone := obj == nil && in.Local && t.snap.Sees(listed[i].Kind, r.Namespace)
			if r.RequiresDeletionConfirmation && !gone && (obj == nil || !spared(obj)) {
				in.Unconfirmed = append(in.Unconfirmed, listed[i])
			}
		}
	}
	return in
}

func (t *Tools) isLocal(server, name string) bool {
	if server != "" {
		return snapshot.IsArgoLocalServer(server)
	}
	return cmp.Or(name, "in-cluster") == "in-cluster" || slices.Contains(t.localClusters(), name)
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
	approved, err := time.Parse(time.RFC3339, app.Annotations[ArgoApproval])
	return err == nil && !approved.Before(app.Deletion)
}

// applicationRemedy says how to remove the finalizer for good: an ApplicationSet puts it back on a live Application.
func (t *Tools) applicationRemedy(app *snapshot.Object, finalizer string) string {
	ref := app.Controller()
	if app.Terminating || ref == nil || ref.Kind != "ApplicationSet" {
		return "remove its finalizer " + finalizer
	}
	var set struct {
		Spec struct {
			Template struct{ Metadata struct{ Finalizers []string } }
		}
	}
	if obj := t.snap.Get(ref.UID); obj != nil {
		obj.Decode(&set)
	}
	remedy := "set spec.syncPolicy.preserveResourcesOnDeletion to true in its ApplicationSet, "
	if slices.Contains(set.Spec.Template.Metadata.Finalizers, finalizer) {
		remedy += "remove the finalizer from the ApplicationSet's template, "
	}
	return remedy + "and check that the Application has lost the finalizer " + finalizer
}
