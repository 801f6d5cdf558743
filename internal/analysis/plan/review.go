package plan

import (
	"fmt"
	"slices"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/usage"
	"kinship.dev/kinship/internal/base/term"
)

// WarningCode says what a warning or a note is about.
type WarningCode string

// The codes of warnings.
const (
	Refused            WarningCode = "refused"
	MayBeRefused       WarningCode = "may-be-refused"
	DataLoss           WarningCode = "data-loss"
	ExternalLoss       WarningCode = "external-loss"
	DiskLeak           WarningCode = "disk-leak"
	ShortLivedOwner    WarningCode = "short-lived-owner"
	DefinitionGoes     WarningCode = "crd-deleted"
	FalseOwner         WarningCode = "false-owner"
	GitOpsCascade      WarningCode = "gitops-cascade"
	OrphansScaledDown  WarningCode = "orphans-scaled-down"
	RemovesController  WarningCode = "removes-controller"
	RemovesCredentials WarningCode = "removes-credentials"
	RemovesWebhook     WarningCode = "removes-webhook"
	RemovesAPI         WarningCode = "removes-api"
	InUse              WarningCode = "in-use"
	Race               WarningCode = "race"
	Unseen             WarningCode = "unseen"
	UnseenOwner        WarningCode = "unseen-owner"
	NotFound           WarningCode = "not-found"
)

// The codes of notes.
const (
	VolumeKept   WarningCode = "volume-kept"
	ClaimsKept   WarningCode = "claims-kept"
	BindingsKept WarningCode = "bindings-kept"
	ExternalKept WarningCode = "external-kept"
	Survives     WarningCode = "never-collected"
)

// review derives a plan's warnings, notes, and Recreated and Adopted lists from the findings of the runs.
type review struct {
	*facts
	*findings
	// begin starts a run of the request.
	begin func(*run)
	plan  *Plan
	// lost is every object that is deleted, now or later.
	lost      []Entry
	recreated map[*snapshot.Object]bool
	// asked has the deletes of a Change.
	asked map[*snapshot.Object]Deletion
	// declared has what each workload's templates name.
	declared memo[*snapshot.Object, map[usage.Ref]bool]
}

// newReview simulates a request, and sorts the results into the plan's lists.
func newReview(f *facts, begin func(*run)) *review {
	v := &review{facts: f, findings: explore(f, begin), begin: begin}
	v.list()
	return v
}

// list starts the plan from the findings.
func (v *review) list() {
	v.plan = v.lists()
	v.lost = slices.Concat(v.plan.Deleted, v.plan.Stuck, v.plan.Later)
}

func (v *review) complete() {
	v.findRecreated()
	v.findAdopted()
	v.warnOfRefusals()
	v.warnOfGuards()
	v.warnOfStorage()
	v.warnOfStorageKeptByUnseen()
	v.warnOfUnseenClaims()
	v.warnOfCRDs()
	v.warnOfGitOps()
	v.warnOfExternalLosses()
	v.warnOfOwners()
	v.warnOfControllers()
	v.warnOfServers()
	v.warnOfUsers()
	v.warnOfRaces()
	v.warnOfUnseen()
}

func warning(code WarningCode, obj *snapshot.Object, related []*snapshot.Object, format string, args ...any) Warning {
	return Warning{Code: code, Object: obj, Related: related, Message: fmt.Sprintf(format, args...)}
}

func (v *review) warn(code WarningCode, obj *snapshot.Object, related []*snapshot.Object, format string, args ...any) {
	v.plan.Warnings = append(v.plan.Warnings, warning(code, obj, related, format, args...))
}

func (v *review) note(code WarningCode, obj *snapshot.Object, related []*snapshot.Object, format string, args ...any) {
	v.plan.Notes = append(v.plan.Notes, warning(code, obj, related, format, args...))
}

// deletedNow reports whether an object, which may be nil, is deleted without any hold being released.
func (v *review) deletedNow(obj *snapshot.Object) bool {
	return v.outcome(obj).loss() == Deleted.loss()
}

// when returns the words to add to a sentence about an object that is only deleted later.
func (v *review) when(obj *snapshot.Object) string {
	if v.deletedNow(obj) {
		return ""
	}
	return v.once(obj)
}

// names formats the first few objects for a sentence about another object, and counts the rest.
func names(objects []*snapshot.Object, about *snapshot.Object) string {
	words := make([]string, len(objects))
	for i, obj := range objects[:min(len(objects), maxListed+1)] {
		words[i] = name(obj, about)
	}
	return listed(words)
}

// orderedGroups groups objects by key, and iterates over the keys in insertion order.
type orderedGroups[K comparable] struct {
	keys    []K
	objects map[K][]*snapshot.Object
}

func (f *orderedGroups[K]) add(key K, obj *snapshot.Object) {
	if f.objects == nil {
		f.objects = map[K][]*snapshot.Object{}
	}
	filed := f.objects[key]
	if filed == nil {
		f.keys = append(f.keys, key)
	}
	if len(filed) == 0 || filed[len(filed)-1] != obj {
		f.objects[key] = append(filed, obj)
	}
}

func (f *orderedGroups[K]) all(yield func(K, []*snapshot.Object) bool) {
	for _, key := range f.keys {
		if !yield(key, f.objects[key]) {
			return
		}
	}
}

func (v *review) warnOfRaces() {
	var racing []*snapshot.Object
	for _, e := range slices.Concat(v.lost, v.plan.Orphaned) {
		if e.Race != nil {
			racing = append(racing, e.Object)
		}
	}
	slices.SortFunc(racing, snapshot.Compare)
	racing = slices.Compact(racing)
	if len(racing) > 0 {
		v.warn(Race, nil, racing, "What happens to %s depends on the order in which Kubernetes' controllers act. "+
			"The plan shows the larger loss for each.", names(racing, nil))
	}
	if v.cut {
		v.warn(Race, nil, nil, "The order of this delete's steps can matter, but it is so large that only %s were tried. "+
			"Another order may delete more.", term.Count(v.runs, "order"))
	}
}

// WarningCodes returns the codes that a warning can have.
func WarningCodes() []WarningCode {
	return []WarningCode{
		Refused, MayBeRefused, DataLoss, ExternalLoss, DiskLeak, ShortLivedOwner, DefinitionGoes, FalseOwner, GitOpsCascade,
		OrphansScaledDown, RemovesController, RemovesCredentials, RemovesWebhook, RemovesAPI, InUse, Race, Unseen, UnseenOwner, NotFound,
		ImmutableField, PruneWaits, PrunesAll, DeleteHook, NotKept,
	}
}
