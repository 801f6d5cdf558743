package tools

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// The kinds on whose behalf Flux applies objects. It labels those with GROUP/namespace and GROUP/name.
var (
	Kustomization = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	HelmRelease   = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
)

const fluxFinalizer = "finalizers.fluxcd.io"

func flux() Tool {
	finalizer := func(kind schema.GroupKind, program string, waits finalizers.Wait) Finalizer {
		return Finalizer{
			Rule: finalizers.Rule{Name: fluxFinalizer, Kind: kind, Remover: "Flux's " + program, Waits: waits}, Programs: []string{program},
			Cleanup: func(s *Set, obj *snapshot.Object, _ string) Cleanup { return s.InventoryOf(obj).cleanup() },
		}
	}
	return Tool{
		Finalizers: []Finalizer{
			finalizer(Kustomization, "kustomize-controller", "its objects to be pruned"),
			finalizer(HelmRelease, "helm-controller", "its release to be uninstalled"),
		},
		Managers: func(s *Set) []*snapshot.Object { return s.snap.OfKind(Kustomization) },
		Inventory: func(s *Set, obj *snapshot.Object) *Inventory {
			switch {
			case obj.Is(Kustomization):
				return s.kustomization(obj)
			case obj.Is(HelmRelease):
				return s.helmRelease(obj)
			}
			return nil
		},
		Marks: func(obj *snapshot.Object) []Mark {
			mark := func(kind schema.GroupKind, reason string) Mark {
				namespace, name := fluxSource(obj, kind)
				return Mark{kind.Kind, namespace, name, reason}
			}
			return []Mark{
				mark(Kustomization, "applied it, according to Flux's labels; no Kustomization was seen to list it"),
				mark(HelmRelease, "defines its Helm release, according to Flux's labels"),
			}
		},
		Fields: map[schema.GroupKind]string{
			Kustomization: `spec.prune spec.suspend spec.deletionPolicy spec.kubeConfig spec.targetNamespace
				status.inventory.entries.id status.inventory.entries.v`,
			HelmRelease: `spec.suspend spec.kubeConfig spec.driftDetection.mode spec.releaseName spec.targetNamespace spec.storageNamespace
				spec.uninstall.deletionPropagation status.storageNamespace status.inventory.entries.id status.inventory.entries.v`,
		},
	}
}

// fluxBody holds the fields of both kinds.
type fluxBody struct {
	Spec struct {
		Prune, Suspend                  bool
		DeletionPolicy, TargetNamespace string
		KubeConfig                      *struct{}
		DriftDetection                  struct{ Mode string }
		Uninstall                       struct{ DeletionPropagation string }
	}
	Status struct {
		StorageNamespace string
		Inventory        struct{ Entries []struct{ ID string } }
	}
}

// listed parses the inventory's IDs, NAMESPACE_NAME_GROUP_KIND. Within NAME, two underscores stand for a colon.
func (b *fluxBody) listed() (members []Member) {
	for _, entry := range b.Status.Inventory.Entries {
		parts := strings.Split(entry.ID, "_")
		if n := len(parts); n >= 4 {
			name := strings.ReplaceAll(strings.Join(parts[1:n-2], "_"), "__", ":")
			members = append(members, Member{schema.GroupKind{Group: parts[n-2], Kind: parts[n-1]}, parts[0], name})
		}
	}
	return members
}

// fluxSource returns the namespace and name of the Kustomization or HelmRelease that an object's labels name.
func fluxSource(obj *snapshot.Object, kind schema.GroupKind) (namespace, name string) {
	return obj.Labels[kind.Group+"/namespace"], obj.Labels[kind.Group+"/name"]
}

func isAppliedByFlux(obj *snapshot.Object) bool {
	_, name := fluxSource(obj, Kustomization)
	return name != ""
}

func (s *Set) kustomization(obj *snapshot.Object) *Inventory {
	var body fluxBody
	obj.Decode(&body)
	in := &Inventory{
		Kind: Kustomization.Kind, Relation: "applies it, through Flux",
		Finalizer: fluxFinalizer, Policy: metav1.DeletePropagationBackground, Heals: !body.Spec.Suspend,
		Namespace: body.Spec.TargetNamespace, ForcesNamespace: body.Spec.TargetNamespace != "",
	}
	if policy := cmp.Or(body.Spec.DeletionPolicy, "MirrorPrune"); policy == "MirrorPrune" {
		in.Cascades, in.Remedy = body.Spec.Prune && !body.Spec.Suspend, "set its spec.prune to false"
	} else {
		in.Cascades, in.Remedy = policy != "Orphan" && !body.Spec.Suspend, "set its spec.deletionPolicy to Orphan"
	}
	in.Local = body.Spec.KubeConfig == nil
	s.gather(in, nil, body.listed(), func(member *snapshot.Object) bool {
		// A kubeconfig may lead back to this cluster.
		namespace, name := fluxSource(member, Kustomization)
		return namespace == obj.Namespace && name == obj.Name
	})
	var spared []*snapshot.Object
	in.Pruned, spared = split(in.Members, func(member *snapshot.Object) bool {
		has := func(key, value string) bool {
			key = Kustomization.Group + "/" + key
			return strings.EqualFold(member.Annotations[key], value) || strings.EqualFold(member.Labels[key], value)
		}
		return has("prune", "disabled") || has("reconcile", "disabled") || has("ssa", "ignore")
	})
	in.Pruning = Pruning{Spared: in.Members}
	if body.Spec.Prune {
		in.Pruning = Pruning{Deletes: in.Pruned, Spared: spared, Policy: in.Policy, Unseen: in.UnseenPruned}
	}
	if body.Spec.Suspend {
		in.Pruning.Awaits = "it is resumed"
	}
	return in
}

// installingHelmRelease returns the namespace/name of the HelmRelease that installed an object, or "".
func installingHelmRelease(obj *snapshot.Object) string {
	// Labels are copied to Endpoints and the like, but Helm's annotations are not.
	if _, installed := ReleaseOf(obj); !installed {
		return ""
	}
	namespace, name := fluxSource(obj, HelmRelease)
	return namespace + "/" + name
}

func (s *Set) helmRelease(obj *snapshot.Object) *Inventory {
	var body fluxBody
	obj.Decode(&body)
	in := &Inventory{
		Finalizer: fluxFinalizer, Cascades: !body.Spec.Suspend, Remedy: "set its spec.suspend to true",
		Policy: metav1.DeletePropagationBackground, Heals: !body.Spec.Suspend && body.Spec.DriftDetection.Mode == "enabled",
	}
	switch body.Spec.Uninstall.DeletionPropagation {
	case "foreground":
		in.Policy = metav1.DeletePropagationForeground
	case "orphan":
		in.Policy = metav1.DeletePropagationOrphan
	}
	// The inventory also lists a chart's crds/, which Helm neither annotates nor uninstalls.
	listed := slices.DeleteFunc(body.listed(), func(member Member) bool { return member.Kind == snapshot.CustomResourceDefinition })
	in.Local = body.Spec.KubeConfig == nil
	installed := s.index("HelmReleases", schema.GroupKind{}, func(obj *snapshot.Object) []string {
		return []string{installingHelmRelease(obj)}
	})
	s.gather(in, installed[obj.Namespace+"/"+obj.Name], listed, func(*snapshot.Object) bool { return false })
	for _, member := range in.Members {
		if s.HelmKeeps(member) {
			continue
		}
		in.Pruned = append(in.Pruned, member)
		if AsksHelmToKeep(member) {
			in.NotKept = append(in.NotKept, member)
		}
	}
	in.Kind, in.Namespace = HelmRelease.Kind, cmp.Or(body.Spec.TargetNamespace, obj.Namespace)
	in.Pruning = Pruning{Policy: metav1.DeletePropagationBackground, Unseen: in.UnseenPruned}
	in.Pruning.Deletes, in.Pruning.Spared = split(in.Members, AsksHelmToKeep) // An upgrade reads the live object.
	if body.Spec.Suspend {
		in.Pruning.Awaits = "it is resumed"
	}
	return in
}

// fluxStorage returns the namespace in which Flux stores the release that installed an object, or "".
func (s *Set) fluxStorage(obj *snapshot.Object) string {
	var body fluxBody
	namespace, name := fluxSource(obj, HelmRelease)
	if source := s.snap.Find(HelmRelease, namespace, name); source != nil {
		source.Decode(&body)
	}
	return body.Status.StorageNamespace
}
