package plan

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/links"
	"kinship.dev/kinship/internal/snapshot"
)

var helmReleaseKind = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}

const fluxFinalizer = "finalizers.fluxcd.io"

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

// gitOpsSpec holds the fields of all three kinds.
type gitOpsSpec struct {
	Destination    struct{ Server, Name string }
	SyncPolicy     struct{ Automated struct{ SelfHeal bool } }
	Suspend        bool
	DeletionPolicy string
	KubeConfig     *struct{}
	DriftDetection struct{ Mode string }
}

func (s gitOpsSpec) appliesHere() bool {
	destination := cmp.Or(s.Destination.Server, s.Destination.Name, "in-cluster")
	return s.KubeConfig == nil && (destination == "in-cluster" || strings.HasPrefix(destination, "https://kubernetes.default"))
}

func gitOpsKinds() []schema.GroupKind {
	return []schema.GroupKind{links.Application, links.Kustomization, helmReleaseKind}
}

// inventory returns what an object manages, or nil if it is of no such kind.
func (f *facts) inventory(obj *snapshot.Object) *inventory {
	if !slices.ContainsFunc(gitOpsKinds(), obj.Is) {
		return nil
	}
	return f.inventories.get(obj, func() *inventory {
		var body struct{ Spec gitOpsSpec }
		obj.Decode(&body)
		listed := links.InventoryOf(obj)
		in := readTerms(obj, body.Spec, listed.Cascades)
		members := f.installedBy(obj)
		for _, member := range listed.Members {
			members = append(members, f.Find(member.Kind, member.Namespace, member.Name))
		}
		for _, member := range members {
			if member == nil || !body.Spec.appliesHere() {
				in.unseen++
			} else if in.members = append(in.members, member); !isSpared(member, obj) {
				in.pruned = append(in.pruned, member)
			}
		}
		return in
	})
}

func readTerms(obj *snapshot.Object, spec gitOpsSpec, cascades bool) *inventory {
	in := &inventory{finalizer: fluxFinalizer, policy: metav1.DeletePropagationBackground}
	switch {
	case obj.Is(helmReleaseKind):
		cascades, in.remedy = !spec.Suspend, "set its spec.suspend to true"
		in.heals = !spec.Suspend && spec.DriftDetection.Mode == "enabled"
	case obj.Is(links.Kustomization):
		if in.heals, in.remedy = !spec.Suspend, "set its spec.prune to false"; cmp.Or(spec.DeletionPolicy, "MirrorPrune") != "MirrorPrune" {
			in.remedy = "set its spec.deletionPolicy to Orphan"
		}
	default:
		in.heals, in.finalizer = spec.SyncPolicy.Automated.SelfHeal, links.ArgoFinalizerOf(obj)
		if in.remedy = "remove its finalizer " + in.finalizer; !strings.HasSuffix(in.finalizer, "/background") {
			in.policy = metav1.DeletePropagationForeground
		}
	}
	if !cascades {
		in.finalizer = ""
	}
	return in
}

// installedBy returns what a HelmRelease has installed. It keeps no list, but labels them.
func (f *facts) installedBy(release *snapshot.Object) []*snapshot.Object {
	if !release.Is(helmReleaseKind) {
		return nil
	}
	return slices.Clip(f.indexes.get(indexKey{name: "by release"}, func() groups {
		return groupBy(f.Objects(), func(obj *snapshot.Object) []string {
			// Labels are copied to Endpoints and the like, but Helm's annotations are not.
			if _, installed := links.ReleaseOf(obj); !installed {
				return nil
			}
			return []string{obj.Labels["helm.toolkit.fluxcd.io/namespace"] + "/" + obj.Labels["helm.toolkit.fluxcd.io/name"]}
		})
	})[release.Namespace+"/"+release.Name])
}

// isSpared reports whether a member is marked to outlast the object that manages it.
func isSpared(member, manager *snapshot.Object) bool {
	const prune = "kustomize.toolkit.fluxcd.io/prune"
	if manager.Is(links.Kustomization) {
		return member.Annotations[prune] == "disabled" || member.Labels[prune] == "disabled"
	}
	return member.Annotations["helm.sh/resource-policy"] == "keep" ||
		manager.Is(links.Application) && strings.Contains(member.Annotations["argocd.argoproj.io/sync-options"], "Delete=false")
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
