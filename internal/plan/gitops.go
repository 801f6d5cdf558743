package plan

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/snapshot"
)

var (
	applicationKind   = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}
	kustomizationKind = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	helmReleaseKind   = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
)

const (
	argoFinalizer = "resources-finalizer.argocd.argoproj.io"
	fluxFinalizer = "finalizers.fluxcd.io"
)

// inventory is what an Argo CD or Flux object manages.
type inventory struct {
	// finalizer is the one by which it deletes them. It is empty if it leaves them.
	finalizer string
	policy    metav1.DeletionPropagation
	// remedy says how to delete it and keep them.
	remedy string
	// members are those that were seen, and pruned those of them that are not marked to be kept.
	members, pruned []*snapshot.Object
	// unseen counts the others, which may be in another cluster.
	unseen int
	// heals means that it puts back a member that is deleted.
	heals bool
}

// inventory returns what an object manages, or nil if it is of no such kind.
func (f *facts) inventory(obj *snapshot.Object) *inventory {
	var read func(*snapshot.Object) *inventory
	switch obj.Type.GroupKind() {
	case applicationKind:
		read = f.readApplication
	case kustomizationKind:
		read = f.readKustomization
	case helmReleaseKind:
		read = f.readHelmRelease
	default:
		return nil
	}
	return f.inventories.get(obj, func() *inventory { return read(obj) })
}

func (in *inventory) add(member *snapshot.Object, local bool, kept func(*snapshot.Object) bool) {
	if member == nil || !local {
		in.unseen++
		return
	}
	if in.members = append(in.members, member); !kept(member) {
		in.pruned = append(in.pruned, member)
	}
}

func helmKeeps(obj *snapshot.Object) bool {
	return obj.Annotations["helm.sh/resource-policy"] == "keep"
}

func (f *facts) readApplication(obj *snapshot.Object) *inventory {
	var body struct {
		Spec struct {
			Destination struct{ Server, Name string }
			SyncPolicy  struct{ Automated struct{ SelfHeal bool } }
		}
		Status struct {
			Resources []struct{ Group, Kind, Namespace, Name string }
		}
	}
	obj.Decode(&body)
	in := &inventory{policy: metav1.DeletePropagationForeground, heals: body.Spec.SyncPolicy.Automated.SelfHeal}
	if i := slices.IndexFunc(obj.Finalizers, func(name string) bool { return strings.HasPrefix(name, argoFinalizer) }); i >= 0 {
		in.finalizer, in.remedy = obj.Finalizers[i], "remove its finalizer "+obj.Finalizers[i]
	}
	if strings.HasSuffix(in.finalizer, "/background") {
		in.policy = metav1.DeletePropagationBackground
	}
	destination := cmp.Or(body.Spec.Destination.Server, body.Spec.Destination.Name, "in-cluster")
	local := destination == "in-cluster" || strings.HasPrefix(destination, "https://kubernetes.default")
	for _, resource := range body.Status.Resources {
		member := f.Find(schema.GroupKind{Group: resource.Group, Kind: resource.Kind}, resource.Namespace, resource.Name)
		in.add(member, local, func(member *snapshot.Object) bool {
			return helmKeeps(member) || strings.Contains(member.Annotations["argocd.argoproj.io/sync-options"], "Delete=false")
		})
	}
	return in
}

type fluxBody struct {
	Spec struct {
		Prune, Suspend bool
		DeletionPolicy string
		KubeConfig     *struct{}
		DriftDetection struct{ Mode string }
	}
	Status struct {
		Inventory struct{ Entries []struct{ ID string } }
	}
}

func (f *facts) readKustomization(obj *snapshot.Object) *inventory {
	var body fluxBody
	obj.Decode(&body)
	spec := body.Spec
	in := &inventory{policy: metav1.DeletePropagationBackground, heals: !spec.Suspend, remedy: "set its spec.prune to false"}
	mirrors := cmp.Or(spec.DeletionPolicy, "MirrorPrune") == "MirrorPrune"
	if !mirrors {
		in.remedy = "set its spec.deletionPolicy to Orphan"
	}
	if !spec.Suspend && spec.DeletionPolicy != "Orphan" && (spec.Prune || !mirrors) {
		in.finalizer = fluxFinalizer
	}
	for _, entry := range body.Status.Inventory.Entries {
		in.add(f.findFluxEntry(entry.ID), spec.KubeConfig == nil, func(member *snapshot.Object) bool {
			const key = "kustomize.toolkit.fluxcd.io/prune"
			return member.Annotations[key] == "disabled" || member.Labels[key] == "disabled"
		})
	}
	return in
}

// findFluxEntry reads NAMESPACE_NAME_GROUP_KIND, where a colon in the name is written as two underscores.
func (f *facts) findFluxEntry(id string) *snapshot.Object {
	parts := strings.Split(id, "_")
	n := len(parts)
	if n < 4 {
		return nil
	}
	return f.Find(schema.GroupKind{Group: parts[n-2], Kind: parts[n-1]}, parts[0], strings.ReplaceAll(strings.Join(parts[1:n-2], "_"), "__", ":"))
}

func (f *facts) readHelmRelease(obj *snapshot.Object) *inventory {
	var body fluxBody
	obj.Decode(&body)
	in := &inventory{policy: metav1.DeletePropagationBackground, remedy: "set its spec.suspend to true"}
	if !body.Spec.Suspend {
		in.finalizer, in.heals = fluxFinalizer, body.Spec.DriftDetection.Mode == "enabled"
	}
	released := f.indexes.get(indexKey{name: "by release"}, func() groups {
		return groupBy(f.Objects(), func(member *snapshot.Object) []string {
			// Labels are copied to Endpoints and the like; Helm's annotation marks what it installed.
			if name := member.Labels["helm.toolkit.fluxcd.io/name"]; name != "" && member.Annotations["meta.helm.sh/release-name"] != "" {
				return []string{member.Labels["helm.toolkit.fluxcd.io/namespace"] + "/" + name}
			}
			return nil
		})
	})
	for _, member := range released[obj.Namespace+"/"+obj.Name] {
		in.add(member, true, helmKeeps)
	}
	return in
}

// prune does what a GitOps controller does before it removes its finalizer.
func (r *run) prune(st *state, finalizer string) {
	in := r.inventory(st.obj)
	if in == nil || in.finalizer != finalizer {
		return
	}
	w := st.leads(Pruned)
	w.policy = in.policy
	for _, member := range in.pruned {
		r.order(member, w)
	}
}
