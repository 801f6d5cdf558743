package tools

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// HelmKeepRemedy says how to make Helm keep an object.
const HelmKeepRemedy = "Put the annotation helm.sh/resource-policy: keep in the chart's template, and upgrade the release. " +
	"Annotating the live object does not help: an uninstall reads only the stored manifest."

const (
	helmHook       = "helm.sh/hook"
	helmHookPolicy = "helm.sh/hook-delete-policy"
)

// ErrNoRelease means that a Helm release is known not to exist.
var ErrNoRelease = errors.New("there is no Helm release")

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

// helmDrivers returns the kinds in which Helm stores releases.
func helmDrivers() []schema.GroupKind {
	return []schema.GroupKind{snapshot.Secret, {Kind: "ConfigMap"}}
}

// ReleaseOf returns the Helm release that an object says it belongs to.
func ReleaseOf(obj *snapshot.Object) (Release, bool) {
	release := Release{Namespace: obj.Annotations["meta.helm.sh/release-namespace"], Name: obj.Annotations["meta.helm.sh/release-name"]}
	return release, release.Name != ""
}

// History is what was seen of one release.
type History struct {
	// Release has the namespace that objects get if they name none. Flux may store the records in another: Storage.
	Release
	Storage string
	// Records has one for each revision, the oldest first. It is empty if none was seen.
	Records []*snapshot.Object
	// Installed are the objects that name the release.
	Installed []*snapshot.Object
}

func (h *History) newest() *snapshot.Object {
	if len(h.Records) == 0 {
		return nil
	}
	return h.Records[len(h.Records)-1]
}

// releases indexes the histories by the namespace that stores them, and by the objects that they installed.
type releases struct {
	stored map[Release]*History
	of     map[*snapshot.Object]*History
}

func (s *Set) releases() releases {
	return cached(s, "Helm releases", func() releases {
		all := releases{s.storedReleases(), map[*snapshot.Object]*History{}}
		elsewhere := map[Release]string{}
		for _, h := range all.sorted() {
			if h.Namespace != h.Storage {
				elsewhere[h.Release] = h.Storage
			}
		}
		for _, obj := range s.snap.Objects() {
			if release, ok := ReleaseOf(obj); ok && !s.inheritsRelease(obj) {
				release.Namespace = cmp.Or(release.Namespace, obj.Namespace)
				h := all.claim(release, s.fluxStorage(obj), elsewhere[release], obj)
				h.Installed, all.of[obj] = append(h.Installed, obj), h
			}
		}
		return all
	})
}

func (s *Set) storedReleases() map[Release]*History {
	stored := map[Release]*History{}
	for _, driver := range helmDrivers() {
		for _, record := range s.snap.OfKind(driver) {
			if key := (Release{record.Namespace, record.Labels["name"]}); record.IsHelmRecord() {
				stored[key] = cmp.Or(stored[key], &History{Release: key, Storage: key.Namespace})
				stored[key].Records = append(stored[key].Records, record)
			}
		}
	}
	for _, h := range stored {
		slices.SortStableFunc(h.Records, func(a, b *snapshot.Object) int { return cmp.Compare(revisionOf(a), revisionOf(b)) })
		h.Namespace = cmp.Or(storedRelease(h.newest()).Namespace, h.Namespace)
	}
	return stored
}

// storedRelease returns what a record, which may be nil, holds besides its manifest. That is empty if it was not read.
func storedRelease(record *snapshot.Object) snapshot.StoredRelease {
	if record == nil || record.Summary == nil || record.Summary.Release == nil {
		return snapshot.StoredRelease{}
	}
	return *record.Summary.Release
}

// claim returns the history of the release that an object names. declared is where its HelmRelease says that it is stored, and
// recorded is where a record says so. Either may be empty.
func (all releases) claim(release Release, declared, recorded string, obj *snapshot.Object) *History {
	byDefault, _ := fluxSource(obj, HelmRelease) // Flux stores a release beside its HelmRelease.
	places := []string{byDefault, release.Namespace, recorded}
	if declared != "" {
		places = []string{declared}
	}
	for _, storage := range places {
		h := all.stored[Release{storage, release.Name}]
		if h == nil {
			continue
		}
		if h.Namespace == release.Namespace || len(h.Installed) == 0 && storedRelease(h.newest()).Namespace == "" {
			h.Namespace = release.Namespace
			return h
		}
	}
	key := Release{cmp.Or(declared, byDefault, release.Namespace), release.Name}
	if all.stored[key] != nil {
		key = release
	}
	all.stored[key] = cmp.Or(all.stored[key], &History{Release: release, Storage: key.Namespace})
	return all.stored[key]
}

func (all releases) sorted() []*History {
	return slices.SortedFunc(maps.Values(all.stored), func(a, b *History) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Storage, b.Storage))
	})
}

// inheritsRelease reports whether an object may have Helm's annotations only because its controller copied its own.
func (s *Set) inheritsRelease(obj *snapshot.Object) bool {
	ref := obj.Controller()
	if ref == nil {
		return false
	}
	controller := s.snap.Get(ref.UID)
	return controller == nil || controller.Annotations["meta.helm.sh/release-name"] == obj.Annotations["meta.helm.sh/release-name"]
}

// records has each release's newest record, by the namespace that stores it.
func (s *Set) records() map[Release]*snapshot.Object {
	return cached(s, "Helm records", func() map[Release]*snapshot.Object {
		records := map[Release]*snapshot.Object{}
		for key, h := range s.releases().stored {
			if record := h.newest(); record != nil {
				records[key] = record
			}
		}
		return records
	})
}

func revisionOf(record *snapshot.Object) int {
	revision, _ := strconv.Atoi(record.Labels["version"]) // One without a number counts as the oldest.
	return revision
}

// release returns the inventory of a release's newest record: the objects that name the release.
func (s *Set) release(record *snapshot.Object) *Inventory {
	key := Release{record.Namespace, record.Labels["name"]}
	if !record.IsHelmRecord() || s.records()[key] != record {
		return nil
	}
	return &Inventory{
		Kind: "Release", Relation: "is the record of the Helm release " + key.Name + ", which installed it",
		Members: s.releases().stored[key].Installed, Local: true,
	}
}

// HistoryOf returns the release that installed an object, or nil.
func (s *Set) HistoryOf(obj *snapshot.Object) *History { return s.releases().of[obj] }

// ReleaseBehind returns the release that a HelmRelease has installed in this cluster, or nil.
func (s *Set) ReleaseBehind(manager *snapshot.Object) *History {
	if manager.Is(HelmRelease) {
		for _, member := range s.InventoryOf(manager).Members {
			if h := s.HistoryOf(member); h != nil {
				return h
			}
		}
	}
	return nil
}

// recordGap returns why a namespace may store records that were not seen, or nil.
func (s *Set) recordGap(namespace string) *snapshot.Gap {
	var gap *snapshot.Gap
	for _, driver := range helmDrivers() {
		gap = cmp.Or(gap, s.snap.Unseen(driver, namespace))
	}
	return gap
}

// FindRelease returns the release of that name that is stored in the namespace, or else installed there. An empty namespace
// means any. A release whose records were not seen is found by its objects' annotations.
func (s *Set) FindRelease(namespace, name string) (*History, error) {
	known := slices.DeleteFunc(s.releases().sorted(), func(h *History) bool { return len(h.Records) == 0 && s.recordGap(h.Storage) == nil })
	spell := func(h *History) string {
		if h.Storage == namespace {
			return h.Name
		}
		return h.Name + " -n " + h.Storage
	}
	for _, byStorage := range []bool{true, false} {
		found := slices.DeleteFunc(slices.Clone(known), func(h *History) bool {
			isThere := namespace == "" || h.Storage == namespace || !byStorage && h.Namespace == namespace
			return h.Name != name || !isThere
		})
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return nil, fmt.Errorf("several Helm releases are named %q%s", name, snapshot.Suggest(name, found, nameOfRelease, spell))
		}
	}
	what := strconv.Quote(name)
	if namespace != "" {
		what += " in namespace " + namespace
	}
	near := snapshot.Suggest(name, known, nameOfRelease, spell)
	if gap := s.recordGap(namespace); gap != nil {
		return nil, fmt.Errorf("the Helm release %s is unseen: no object names it, and %s%s", what, gap, near)
	}
	return nil, fmt.Errorf("%w %s%s", ErrNoRelease, what, near)
}

func nameOfRelease(h *History) string { return h.Name }

// AsksHelmToKeep reports whether the live object has the keep annotation. That alone keeps nothing: see HelmKeeps.
func AsksHelmToKeep(obj *snapshot.Object) bool {
	return strings.EqualFold(strings.TrimSpace(obj.Annotations[snapshot.HelmPolicyAnnotation]), "keep")
}

// HelmKeeps reports whether an object is known to survive the uninstall of its release. Only the stored manifest decides
// that. If the manifest was not read, the live annotation counts only if Helm wrote it, since it then came from there.
func (s *Set) HelmKeeps(obj *snapshot.Object) bool {
	if h := s.HistoryOf(obj); h != nil {
		if stored, listed := s.manifestOf(h, h.newest())[memberOf(obj)]; listed {
			return stored.Keep
		}
	}
	isHelm := func(manager string) bool { return strings.Contains(manager, "helm") }
	return AsksHelmToKeep(obj) && slices.ContainsFunc(obj.PolicyManagers, isHelm)
}

// manifestOf returns the manifest of one of a release's records. It is nil if that is nil, or was not read.
func (s *Set) manifestOf(h *History, record *snapshot.Object) map[Member]snapshot.StoredObject {
	if record == nil || record.Summary == nil {
		return nil
	}
	return cached(s, record.Summary, func() map[Member]snapshot.StoredObject {
		manifest := map[Member]snapshot.StoredObject{}
		for _, stored := range record.Summary.Manifest {
			member := s.placeStored(h, stored)
			if earlier, twice := manifest[member]; twice {
				stored.Keep = stored.Keep && earlier.Keep
			}
			manifest[member] = stored
		}
		return manifest
	})
}

func (s *Set) placeStored(h *History, stored snapshot.StoredObject) Member {
	kind := schema.GroupKind{Group: stored.Group, Kind: stored.Kind}
	return s.Place(&Inventory{Namespace: h.Namespace}, Member{kind, stored.Namespace, stored.Name})
}

// Contents are the objects of one revision of a release.
type Contents struct {
	// Objects are those that exist, and Unseen those that may.
	Objects []*snapshot.Object
	Unseen  []Member
	// Gap says, as a clause, what could not be read of the release. It is empty if all was.
	Gap string
}

// contentsOf returns what a record lists. If it was not read, the objects that name the release stand in for that.
func (s *Set) contentsOf(h *History, record *snapshot.Object) Contents {
	const guess = ". The plan goes by Helm's annotations instead, so it lacks the hooks, and objects that have lost those or were not seen"
	manifest := s.manifestOf(h, record)
	switch {
	case record == nil:
		return Contents{Objects: h.Installed, Gap: fmt.Sprintf("no record of it was seen (%s)%s", s.recordGap(h.Storage), guess)}
	case manifest == nil:
		return Contents{Objects: h.Installed, Gap: "its record, " + name(record) + ", could not be read" + guess}
	}
	var c Contents
	if record.Summary.Release == nil {
		c.Gap = "the snapshot file is too old to have its hooks"
	}
	for member := range manifest {
		if obj := s.find(member); obj != nil {
			c.Objects = append(c.Objects, obj)
		} else if !s.snap.Sees(member.Kind, member.Namespace) {
			c.Unseen = append(c.Unseen, member)
		}
	}
	slices.SortFunc(c.Objects, snapshot.Compare)
	slices.SortFunc(c.Unseen, func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.Kind.Kind, b.Kind.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return c
}

// Uninstall is what helm uninstall does, apart from deleting the release's records.
type Uninstall struct {
	Deletes []*snapshot.Object
	// Unseen and Gap are as in Contents.
	Unseen []Member
	Gap    string
	Hooks  []Hook
	// Kept have a resource policy, CRDs came from the chart's crds/ folder, and Strays are only in earlier revisions. They all stay.
	Kept, CRDs, Strays []*snapshot.Object
	// NotKept are those of Deletes with a keep annotation that is not known to be in the stored manifest.
	NotKept []*snapshot.Object
}

// Uninstall reads the newest revision, even if that failed. Helm deletes what it lists even if another release has taken it over.
func (s *Set) Uninstall(h *History) Uninstall {
	record := h.newest()
	if record != nil && record.Labels["status"] == "uninstalled" {
		return Uninstall{}
	}
	c, manifest := s.contentsOf(h, record), s.manifestOf(h, record)
	u := Uninstall{Gap: c.Gap, Unseen: slices.DeleteFunc(c.Unseen, func(member Member) bool { return manifest[member].Keep })}
	u.Deletes, u.Kept = split(c.Objects, func(obj *snapshot.Object) bool {
		return manifest[memberOf(obj)].Keep || manifest == nil && s.HelmKeeps(obj)
	})
	_, u.NotKept = split(u.Deletes, AsksHelmToKeep)
	u.Strays, _ = split(h.Installed, func(obj *snapshot.Object) bool {
		_, listed := manifest[memberOf(obj)]
		return listed || manifest == nil
	})
	for _, stored := range storedRelease(record).Hooks {
		member := s.placeStored(h, stored.StoredObject)
		if _, uninstalled := manifest[member]; uninstalled {
			stored.Claims = nil // The hook's object has the name of one in the manifest, so it is deleted, and its Pod goes too.
		}
		stored.Namespace = member.Namespace
		u.Hooks = append(u.Hooks, Hook{StoredHook: stored, Live: s.find(member)})
	}
	for _, name := range storedRelease(record).CRDs {
		member := Member{Kind: snapshot.CustomResourceDefinition, Name: name}
		if _, listed := manifest[member]; !listed && s.find(member) != nil {
			u.CRDs = append(u.CRDs, s.find(member))
		}
	}
	return u
}

// Upgrade is what helm upgrade starts from.
type Upgrade struct {
	// Inventory has the namespace, and what is pruned.
	Inventory *Inventory
	// Record is the revision that is upgraded, or nil. Stored is its manifest, if all of that is known.
	Record *snapshot.Object
	Stored map[Member]snapshot.StoredObject
	// Gap is as in Contents. Obstacle is a clause that says why Helm refuses any upgrade now, if it does.
	Gap, Obstacle string
	// ClientSide means that Helm creates the hooks' objects, and does not apply them.
	ClientSide bool

	release  Release
	manifest map[Member]snapshot.StoredObject
}

// Upgrade reads the newest revision that was deployed, so it leaves what a failed upgrade has added since.
func (s *Set) Upgrade(h *History) Upgrade {
	u := Upgrade{Record: h.newest(), release: h.Release}
	if u.Record != nil {
		if status := u.Record.Labels["status"]; strings.HasPrefix(status, "pending") || strings.HasPrefix(status, "uninstall") {
			u.Obstacle = "its status is " + status
		}
	}
	for _, record := range h.Records {
		if record.Labels["status"] == "deployed" {
			u.Record = record
		}
	}
	u.ClientSide = storedRelease(h.newest()).ClientSide
	c := s.contentsOf(h, u.Record)
	u.Gap, u.manifest = c.Gap, s.manifestOf(h, u.Record)
	if u.Gap == "" {
		u.Stored = u.manifest
	}
	pruning := Pruning{Policy: metav1.DeletePropagationBackground, Unseen: c.Unseen}
	// Unlike an uninstall, this reads the policy from the live object, and wants exactly this spelling.
	pruning.Deletes, pruning.Spared = split(c.Objects, func(obj *snapshot.Object) bool {
		return obj.Annotations[snapshot.HelmPolicyAnnotation] == "keep"
	})
	u.Inventory = &Inventory{Namespace: h.Namespace, Local: true, Pruning: pruning}
	return u
}

// Refuses reports whether Helm refuses an upgrade whose manifest names an existing object, because that is not the release's.
// A CRD does not count: it may be from crds/, which an upgrade ignores, in manifests that have lost Helm's comments.
func (u Upgrade) Refuses(live *snapshot.Object) bool {
	_, listed := u.manifest[memberOf(live)]
	release, _ := ReleaseOf(live)
	owned := release == u.release && live.Labels["app.kubernetes.io/managed-by"] == "Helm"
	return u.manifest != nil && !listed && !owned && !live.Is(snapshot.CustomResourceDefinition)
}

// Hook is a hook of a release. Live is the object of its name, or nil.
type Hook struct {
	snapshot.StoredHook
	Live *snapshot.Object
	// Weight orders the hooks of an event, before their names. It is known only for a rendered manifest.
	Weight int
}

// HookOf returns the hook that a rendered manifest is, if it is one.
func HookOf(manifest *unstructured.Unstructured, live *snapshot.Object) (Hook, bool) {
	hook, annotations := Hook{Live: live}, manifest.GetAnnotations()
	hook.Group, hook.Kind = manifest.GroupVersionKind().Group, manifest.GetKind()
	hook.Namespace, hook.Name = manifest.GetNamespace(), cmp.Or(manifest.GetName(), manifest.GetGenerateName())
	hook.Events, hook.DeletePolicies = helmItems(annotations, helmHook), helmItems(annotations, helmHookPolicy)
	hook.Weight, _ = strconv.Atoi(annotations["helm.sh/hook-weight"]) // Helm takes any other text for 0.
	// Helm drops a hook that has any event which it does not know.
	if slices.ContainsFunc(hook.Events, func(event string) bool {
		when, action, _ := strings.Cut(event, "-")
		known := (when == "pre" || when == "post") && slices.Contains([]string{"install", "delete", "upgrade", "rollback"}, action)
		return !known && event != "test" && event != "test-success"
	}) {
		hook.Events = []string{}
	}
	if hook.Events == nil {
		return hook, false
	}
	hook.Claims = snapshot.HookClaims(manifest)
	return hook, true
}

// helmItems splits a hook's annotation. It returns nil only if there is none.
func helmItems(annotations map[string]string, key string) (items []string) {
	if value, found := annotations[key]; found {
		for item := range strings.SplitSeq(value, ",") {
			items = append(items, strings.ToLower(strings.TrimSpace(item)))
		}
	}
	return items
}

// DeletesFirst reports whether Helm deletes the hook's object before it creates it.
func (h Hook) DeletesFirst() bool {
	return len(h.DeletePolicies) == 0 || slices.Contains(h.DeletePolicies, "before-hook-creation")
}

// Method returns what Helm does to the hook's object at an event, if the hook succeeds.
func (h Hook) Method(event string) Method {
	switch {
	case !slices.Contains(h.Events, event), h.Kind == snapshot.CustomResourceDefinition.Kind:
		return Skips
	case slices.Contains(h.DeletePolicies, "hook-succeeded"):
		return RunsHookAndDeletes
	case h.DeletesFirst():
		return RunsHook
	}
	return Patches
}
