package tools

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// HelmKeepRemedy says how to make Helm keep an object.
const HelmKeepRemedy = "Put the annotation helm.sh/resource-policy: keep in the chart's template, and upgrade the release. " +
	"Annotating the live object does not help: an uninstall reads only the stored manifest."

// Release names a Helm release.
type Release struct{ Namespace, Name string }

func helm() Tool {
	return Tool{
		Managers:  func(s *Set) []*snapshot.Object { return slices.SortedFunc(maps.Values(s.records()), snapshot.Compare) },
		Inventory: (*Set).release,
		Marks: func(obj *snapshot.Object) []Mark {
			release, _ := ReleaseOf(obj)
			return []Mark{{
				"Release", cmp.Or(release.Namespace, obj.Namespace), release.Name,
				"installed it, according to Helm's annotations; no record of the release was seen",
			}}
		},
	}
}

// ReleaseOf returns the Helm release that an object says it belongs to.
func ReleaseOf(obj *snapshot.Object) (Release, bool) {
	release := Release{Namespace: obj.Annotations["meta.helm.sh/release-namespace"], Name: obj.Annotations["meta.helm.sh/release-name"]}
	return release, release.Name != ""
}

// AsksHelmToKeep reports whether the live object has the keep annotation. That alone keeps nothing: see HelmKeeps.
func AsksHelmToKeep(obj *snapshot.Object) bool {
	return strings.EqualFold(strings.TrimSpace(obj.Annotations[snapshot.HelmPolicyAnnotation]), "keep")
}

// HelmKeeps reports whether an object is known to survive the uninstall of its release. Only the stored manifest decides
// that. If the manifest was not read, the live annotation counts only if Helm wrote it, since it then came from there.
func (s *Set) HelmKeeps(obj *snapshot.Object) bool {
	if keep, stored := s.manifestOf(obj)[memberOf(obj)]; stored {
		return keep
	}
	isHelm := func(manager string) bool { return strings.Contains(manager, "helm") }
	return AsksHelmToKeep(obj) && slices.ContainsFunc(obj.PolicyManagers, isHelm)
}

// manifestOf maps each object in the stored manifest of obj's release to whether Helm keeps it.
// It is empty if the manifest was not read.
func (s *Set) manifestOf(obj *snapshot.Object) map[Member]bool {
	release, _ := ReleaseOf(obj)
	record := s.records()[release]
	if storage := s.fluxStorage(obj); storage != "" {
		record = s.records()[Release{storage, release.Name}]
	}
	if record == nil || record.Summary == nil {
		return nil
	}
	return cached(s, record, func() map[Member]bool {
		manifest := map[Member]bool{}
		for _, stored := range record.Summary.Manifest {
			member := Member{Kind: snapshot.Current(schema.GroupKind{Group: stored.Group, Kind: stored.Kind}), Name: stored.Name}
			if kind := s.snap.Kind(member.Kind); kind != nil && kind.Namespaced {
				member.Namespace = cmp.Or(stored.Namespace, release.Namespace)
			}
			manifest[member] = stored.Keep
		}
		return manifest
	})
}

// records has each release's newest record, by the namespace that stores it.
func (s *Set) records() map[Release]*snapshot.Object {
	return cached(s, "Helm records", func() map[Release]*snapshot.Object { return newestRecords(s.snap) })
}

func newestRecords(snap *snapshot.Snapshot) map[Release]*snapshot.Object {
	records := map[Release]*snapshot.Object{}
	for _, record := range slices.Concat(snap.OfKind(snapshot.Secret), snap.OfKind(schema.GroupKind{Kind: "ConfigMap"})) {
		if !record.IsHelmRecord() {
			continue
		}
		release := Release{Namespace: record.Namespace, Name: record.Labels["name"]}
		if known := records[release]; known == nil || revisionOf(record) > revisionOf(known) {
			records[release] = record
		}
	}
	return records
}

func revisionOf(record *snapshot.Object) int {
	revision, _ := strconv.Atoi(record.Labels["version"]) // One without a number counts as the oldest.
	return revision
}

// release returns the inventory of a release's newest record: the objects that name the release.
func (s *Set) release(record *snapshot.Object) *Inventory {
	name := record.Labels["name"]
	if !record.IsHelmRecord() || s.records()[Release{record.Namespace, name}] != record {
		return nil
	}
	installed := s.index("Helm releases", schema.GroupKind{}, func(obj *snapshot.Object) []string {
		// A controller's dependents may have inherited its annotations.
		if release, ok := ReleaseOf(obj); ok && obj.Controller() == nil {
			return []string{release.Namespace + "/" + release.Name}
		}
		return nil
	})
	return &Inventory{
		Kind: "Release", Relation: "is the record of the Helm release " + name + ", which installed it",
		Members: installed[record.Namespace+"/"+name], Local: true,
	}
}
