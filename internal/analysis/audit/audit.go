// Package audit finds broken and dangerous ownership, and leftovers, in a snapshot.
package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/analysis/usage"
)

// Severity says how much a finding matters.
type Severity string

// The severities.
const (
	// Info is worth knowing, or could not be seen.
	Info Severity = "info"
	// Warning means that a future delete will go wrong, or that a deletion has stalled.
	Warning Severity = "warning"
	// Error means that an object will be lost even if nobody does anything.
	Error Severity = "error"
)

// Severities lists the severities in increasing order.
var Severities = []Severity{Info, Warning, Error}

// AtLeast reports whether s is at least as severe as other.
func (s Severity) AtLeast(other Severity) bool {
	return slices.Index(Severities, s) >= slices.Index(Severities, other)
}

// Finding is one problem with one object.
type Finding struct {
	Code       Code      `json:"code"`
	Object     string    `json:"object"`
	Severity   Severity  `json:"severity"`
	APIVersion string    `json:"apiVersion,omitempty"`
	UID        types.UID `json:"uid,omitempty"`
	Reason     string    `json:"reason"`
	Advice     string    `json:"advice"`
	// family stands for Object in a baseline, if the object's name is generated.
	family string
}

// Like reports whether two findings can be shown under one heading, with one piece of advice.
func (f Finding) Like(other Finding) bool {
	return f.Code == other.Code && f.Severity == other.Severity && f.Advice == other.Advice
}

// Report is the answer of an audit.
type Report struct {
	// Findings has the worst first.
	Findings []Finding `json:"findings"`
	// Examined counts the objects in scope.
	Examined int `json:"examined"`
	// Partial means that the dump may lack any owner, so fewer problems can be proved.
	Partial bool `json:"partial"`
	// Silenced counts the findings that a baseline has left out, and Stale has its entries that match no finding.
	Silenced int     `json:"silenced"`
	Stale    []Known `json:"stale"`
	// namespace is the scope of the audit, and unseen has the objects of its NotSeen findings.
	namespace string
	unseen    map[string]bool
}

// DefaultStuckAfter is the usual Options.StuckAfter.
const DefaultStuckAfter = 10 * time.Minute

// Options narrow an audit.
type Options struct {
	// Namespace, if set, leaves out other namespaces and the cluster-scoped objects.
	Namespace string
	// StuckAfter is how long past its deletionTimestamp an object counts as stuck.
	StuckAfter time.Duration
}

// NeedsBody reports whether Run reads more than the metadata of a kind.
func NeedsBody(kind *snapshot.Kind) bool {
	return slices.Contains(selectingKinds, kind.GroupKind()) || usage.NeedsBody(kind) || tools.NeedsBody(kind)
}

type auditor struct {
	Options
	snap     *snapshot.Snapshot
	tools    *tools.Set
	uses     *usage.Index
	findings []Finding
}

// Run audits a snapshot.
func Run(snap *snapshot.Snapshot, options Options) Report {
	a := &auditor{Options: options, snap: snap, tools: tools.New(snap), uses: usage.NewIndex(snap), findings: []Finding{}}
	objects := snap.Objects()
	if a.Namespace != "" {
		objects = snap.InNamespace(a.Namespace)
	}
	for _, obj := range objects {
		a.checkReferences(obj)
		a.checkDeletion(obj)
		a.checkHazards(obj)
		a.checkLeftover(obj)
	}
	a.checkCycles(objects)
	a.checkSelectors()
	unseen := map[string]bool{}
	for _, gap := range snap.Gaps(a.Namespace) {
		if gap.Cause != snapshot.NotInDump {
			object := cmp.Or(gap.Kind, gap.Group) + "/" + gap.Namespace + "/"
			unseen[object] = true
			a.findings = append(a.findings, Finding{Code: NotSeen, Object: object, Severity: Info, Reason: gap.String(), Advice: NotSeen.advice()})
		}
	}
	slices.SortStableFunc(a.findings, func(x, y Finding) int {
		return cmp.Or(slices.Index(Severities, y.Severity)-slices.Index(Severities, x.Severity),
			cmp.Compare(x.Code, y.Code), cmp.Compare(x.Advice, y.Advice), cmp.Compare(x.Object, y.Object))
	})
	return Report{
		Findings: a.findings, Examined: len(objects), Partial: snap.Partial(), Stale: []Known{}, namespace: a.Namespace, unseen: unseen,
	}
}

func (a *auditor) report(obj *snapshot.Object, code Code, severity Severity, reason string, args ...any) {
	a.advise(obj, code, severity, fmt.Sprintf(reason, args...), code.advice())
}

// advise is like report, but overrides the code's default advice.
func (a *auditor) advise(obj *snapshot.Object, code Code, severity Severity, reason, advice string) {
	if a.Namespace != "" && obj.Namespace != a.Namespace {
		return
	}
	finding := Finding{
		Code: code, Object: obj.String(), Severity: severity, APIVersion: obj.APIVersion,
		Reason: reason, Advice: advice, family: familyOf(obj, code),
	}
	if !obj.Manifest {
		finding.UID = obj.UID
	}
	a.findings = append(a.findings, finding)
}
