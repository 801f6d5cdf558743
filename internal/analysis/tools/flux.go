package tools

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// This file follows kustomize-controller 1.10 (finalize and prune) and helm-controller 1.7 (reconcileDelete).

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
			Cleanup: (*Set).fluxCleanup,
		}
	}
	return Tool{
		Finalizers: []Finalizer{
			finalizer(Kustomization, "kustomize-controller", "its objects to be pruned"),
			finalizer(HelmRelease, "helm-controller", "its release to be uninstalled"),
		},
		Managers: func(s *Set) []*snapshot.Object {
			return slices.Concat(s.snap.OfKind(Kustomization), s.snap.OfKind(HelmRelease))
		},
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
			Kustomization: `spec.prune spec.suspend spec.deletionPolicy spec.kubeConfig spec.kubeConfig.secretRef.name
				spec.serviceAccountName spec.targetNamespace spec.force status.inventory.entries.id status.inventory.entries.v`,
			HelmRelease: `spec.suspend spec.kubeConfig spec.driftDetection.mode spec.releaseName spec.targetNamespace spec.storageNamespace
				spec.kubeConfig.secretRef.name spec.serviceAccountName spec.uninstall.deletionPropagation spec.uninstall.keepHistory
				spec.upgrade.disableHooks spec.upgrade.disableTakeOwnership spec.upgrade.strategy.name spec.upgrade.remediation.strategy
				spec.upgrade.remediation.retries spec.upgrade.remediation.remediateLastFailure
				status.helmChart status.history.name status.storageNamespace status.inventory.entries.id status.inventory.entries.v`,
		},
	}
}

// fluxBody holds the fields of both kinds.
type fluxBody struct {
	Spec struct {
		Prune, Suspend, Force              bool
		DeletionPolicy, ServiceAccountName string
		TargetNamespace, StorageNamespace  string
		ReleaseName                        string
		KubeConfig                         *struct{ SecretRef struct{ Name string } }
		DriftDetection                     struct{ Mode string }
		Uninstall                          struct {
			DeletionPropagation string
			KeepHistory         bool
		}
		Upgrade struct {
			DisableHooks, DisableTakeOwnership bool
			Strategy                           struct{ Name string }
			Remediation                        struct {
				Strategy             string
				Retries              int
				RemediateLastFailure bool
			}
		}
	}
	Status struct {
		StorageNamespace, HelmChart string
		History                     []struct{ Name string }
		Inventory                   struct{ Entries []struct{ ID string } }
	}
}

func readFlux(obj *snapshot.Object) *fluxBody {
	body := &fluxBody{}
	obj.Decode(body)
	return body
}

// lacksKubeConfig reports whether the Secret with which Flux reaches another cluster is missing.
func (s *Set) lacksKubeConfig(obj *snapshot.Object, body *fluxBody) bool {
	return body.Spec.KubeConfig != nil && s.lacks(snapshot.Secret, obj.Namespace, body.Spec.KubeConfig.SecretRef.Name)
}

// fluxSkips reports whether Flux removes its finalizer without deleting the members: the object is suspended, or the
// ServiceAccount that it would impersonate is gone.
func (s *Set) fluxSkips(obj *snapshot.Object, body *fluxBody) bool {
	return body.Spec.Suspend || body.Spec.KubeConfig == nil && s.lacks(serviceAccount, obj.Namespace, body.Spec.ServiceAccountName)
}

// fluxCleanup never awaits the deleted objects. Even under WaitForTermination, Flux gives up after a timeout.
func (s *Set) fluxCleanup(obj *snapshot.Object, _ string) Cleanup {
	in, body := s.InventoryOf(obj), readFlux(obj)
	cleanup := Cleanup{Policy: in.Policy}
	if in.Cascades {
		cleanup.Deletes = slices.Clone(in.Pruned)
	}
	if obj.Is(Kustomization) {
		cleanup.LacksCredentials = in.Cascades && s.lacksKubeConfig(obj, body)
		return cleanup
	}
	cleanup.Waves = []int{len(cleanup.Deletes)}
	// The records are in the cluster that has the release, but the chart is always in this one.
	if in.Cascades && !body.Spec.Uninstall.KeepHistory && (in.Local || len(in.Members) > 0) {
		records := s.index("records by release", snapshot.Secret, func(record *snapshot.Object) []string {
			if !record.IsHelmRecord() {
				return nil
			}
			return []string{record.Namespace + "/" + record.Labels["name"]}
		})
		storage := cmp.Or(body.Status.StorageNamespace, body.Spec.StorageNamespace, obj.Namespace)
		cleanup.Deletes = append(cleanup.Deletes, records[storage+"/"+body.releaseName(obj)]...)
	}
	if chart := s.find(body.chart()); chart != nil && !body.Spec.Suspend {
		cleanup.Deletes = append(cleanup.Deletes, chart)
	}
	return cleanup
}

// releaseName returns the name of a HelmRelease's Helm release.
func (b *fluxBody) releaseName(obj *snapshot.Object) string {
	if len(b.Status.History) > 0 {
		return b.Status.History[0].Name
	}
	name := cmp.Or(b.Spec.ReleaseName, strings.TrimPrefix(b.Spec.TargetNamespace+"-"+obj.Name, "-"))
	const longest, kept = 53, 40
	if len(name) <= longest {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return (name[:kept] + "-" + hex.EncodeToString(sum[:]))[:longest]
}

// chart returns the source that Flux made from a HelmRelease's chart template. The status has [KIND/]NAMESPACE/NAME.
func (b *fluxBody) chart() Member {
	parts := append([]string{"HelmChart"}, strings.Split(b.Status.HelmChart, "/")...)
	if len(parts) < 3 {
		return Member{}
	}
	parts = parts[len(parts)-3:]
	return Member{schema.GroupKind{Group: "source.toolkit.fluxcd.io", Kind: parts[0]}, parts[1], parts[2]}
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

// hasSetting reports whether an object has one of a controller's settings, as an annotation or a label.
func hasSetting(obj *snapshot.Object, kind schema.GroupKind, key, value string) bool {
	key = kind.Group + "/" + key
	return strings.EqualFold(obj.Annotations[key], value) || strings.EqualFold(obj.Labels[key], value)
}

func isAppliedByFlux(obj *snapshot.Object) bool {
	_, name := fluxSource(obj, Kustomization)
	return name != ""
}

func (s *Set) kustomization(obj *snapshot.Object) *Inventory {
	body := readFlux(obj)
	in := &Inventory{
		Kind: Kustomization.Kind, Relation: "applies it, through Flux", Local: body.Spec.KubeConfig == nil,
		Finalizer: fluxFinalizer, Policy: metav1.DeletePropagationBackground,
		Namespace: body.Spec.TargetNamespace, ForcesNamespace: body.Spec.TargetNamespace != "", Applying: fluxApplying(body),
	}
	if policy := cmp.Or(body.Spec.DeletionPolicy, "MirrorPrune"); policy == "MirrorPrune" {
		in.Cascades, in.Remedy = body.Spec.Prune, "set its spec.prune to false"
	} else {
		in.Cascades, in.Remedy = policy != "Orphan", "set its spec.deletionPolicy to Orphan"
	}
	in.Cascades = in.Cascades && !s.fluxSkips(obj, body)
	// Flux deletes only what still has its labels. They also show that a kubeconfig leads back to this cluster.
	isLabelled := func(member *snapshot.Object) bool {
		namespace, name := fluxSource(member, Kustomization)
		return namespace == obj.Namespace && name == obj.Name
	}
	s.gather(in, nil, body.listed(), isLabelled)
	isIgnored := func(member *snapshot.Object) bool {
		return hasSetting(member, Kustomization, "reconcile", "disabled") || hasSetting(member, Kustomization, "ssa", "ignore")
	}
	var spared []*snapshot.Object
	in.Pruned, spared = split(in.Members, func(member *snapshot.Object) bool {
		return !isLabelled(member) || isIgnored(member) || hasSetting(member, Kustomization, "prune", "disabled")
	})
	if !s.fluxSkips(obj, body) {
		in.Restores, _ = split(in.Members, isIgnored)
	}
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
	body := readFlux(obj)
	in := &Inventory{
		Kind: HelmRelease.Kind, Relation: "defines its Helm release, through Flux", Namespace: cmp.Or(body.Spec.TargetNamespace, obj.Namespace),
		Finalizer: fluxFinalizer, Cascades: !s.fluxSkips(obj, body) && !s.lacksKubeConfig(obj, body),
		Policy: metav1.DeletePropagationBackground, Remedy: "set its spec.suspend to true",
		Applying: Applying{Upgrading: body.upgrading()},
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
	if in.Cascades && body.Spec.DriftDetection.Mode == "enabled" {
		in.Restores, _ = split(in.Members, func(member *snapshot.Object) bool {
			return hasSetting(member, HelmRelease, "driftDetection", "disabled")
		})
	}
	in.Pruning = Pruning{Policy: metav1.DeletePropagationBackground, Unseen: in.UnseenPruned}
	in.Pruning.Deletes, in.Pruning.Spared = split(in.Members, AsksHelmToKeep) // An upgrade reads the live object.
	if body.Spec.Suspend {
		in.Pruning.Awaits = "it is resumed"
	}
	return in
}

// upgrading returns how helm-controller upgrades. It remedies a failure before each retry, and after the last only if told to.
func (b *fluxBody) upgrading() Upgrading {
	upgrade := b.Spec.Upgrade
	retries := upgrade.Remediation.Retries != 0
	remedies := upgrade.Strategy.Name != "RetryOnFailure" && (retries || upgrade.Remediation.RemediateLastFailure)
	return Upgrading{
		NoHooks: upgrade.DisableHooks, TakesOwnership: !upgrade.DisableTakeOwnership,
		UninstallsOnFailure: remedies && upgrade.Remediation.Strategy == "uninstall", Reinstalls: retries,
	}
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

func fluxApplying(body *fluxBody) Applying {
	method := func(manifest metav1.Object, live *snapshot.Object) Method {
		says := func(key, value string, sets ...map[string]string) bool {
			return slices.ContainsFunc(sets, func(set map[string]string) bool {
				return strings.EqualFold(set[Kustomization.Group+"/"+key], value)
			})
		}
		sets := []map[string]string{manifest.GetAnnotations(), manifest.GetLabels()}
		if live != nil {
			if says("ssa", "IfNotPresent", sets...) {
				return Skips
			}
			sets = append(sets, live.Annotations, live.Labels)
		}
		switch {
		case says("reconcile", "disabled", sets...), says("ssa", "ignore", sets...):
			return Skips
		case body.Spec.Force, says("force", "enabled", sets...):
			return ReplacesIfRefused
		}
		return Patches
	}
	return Applying{Tool: "Flux", Method: method, Atomic: true, Paused: body.Spec.Suspend}
}
