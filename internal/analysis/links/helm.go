package links

import (
	"cmp"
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
func (t *Tools) HelmKeeps(obj *snapshot.Object) bool {
	if keep, stored := t.manifestOf(obj)[memberOf(obj)]; stored {
		return keep
	}
	isHelm := func(manager string) bool { return strings.Contains(manager, "helm") }
	return AsksHelmToKeep(obj) && slices.ContainsFunc(obj.PolicyManagers, isHelm)
}

// manifestOf maps each object in the stored manifest of obj's release to whether Helm keeps it.
// It is empty if the manifest was not read.
func (t *Tools) manifestOf(obj *snapshot.Object) map[Member]bool {
	release, _ := ReleaseOf(obj)
	record := t.records()[release]
	if storage := t.fluxStorage(obj); storage != "" {
		record = t.records()[Release{storage, release.Name}]
	}
	if record == nil || record.Summary == nil {
		return nil
	}
	if t.manifests[record] == nil {
		t.manifests[record] = map[Member]bool{}
		for _, stored := range record.Summary.Manifest {
			member := Member{Kind: snapshot.Current(schema.GroupKind{Group: stored.Group, Kind: stored.Kind}), Name: stored.Name}
			if kind := t.snap.Kind(member.Kind); kind != nil && kind.Namespaced {
				member.Namespace = cmp.Or(stored.Namespace, release.Namespace)
			}
			t.manifests[record][member] = stored.Keep
		}
	}
	return t.manifests[record]
}

func newestRecords(snap *snapshot.Snapshot) map[Release]*snapshot.Object {
	records := map[Release]*snapshot.Object{}
	for _, record := range slices.Concat(snap.OfKind(snapshot.Secret), snap.OfKind(configMapKind)) {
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

// helm links the record of each release's newest revision to the objects that name the release.
func (f *finder) helm() {
	records := newestRecords(f.snap)
	for _, obj := range f.snap.Objects() {
		// A controller's dependents may have inherited its annotations.
		if release, ok := ReleaseOf(obj); ok && records[release] != nil && obj.Controller() == nil {
			f.add(records[release], Manages, obj)
		}
	}
}
