package cli

import (
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

type planJSON struct {
	Deleted   []planEntryJSON   `json:"deleted"`
	Orphaned  []planEntryJSON   `json:"orphaned"`
	Stuck     []planEntryJSON   `json:"stuck"`
	Later     []planEntryJSON   `json:"later"`
	Recreated []planEntryJSON   `json:"recreated"`
	Adopted   []planEntryJSON   `json:"adopted"`
	Warnings  []planWarningJSON `json:"warnings"`
	Notes     []planWarningJSON `json:"notes"`
}

type planEntryJSON struct {
	Object     string         `json:"object"`
	APIVersion string         `json:"apiVersion"`
	UID        types.UID      `json:"uid,omitempty"`
	Stage      int            `json:"stage"`
	Cause      plan.Cause     `json:"cause"`
	By         string         `json:"by,omitempty"`
	Reason     string         `json:"reason"`
	Holds      []planHoldJSON `json:"holds,omitempty"`
	Race       []plan.Outcome `json:"race,omitempty"`
}

type planHoldJSON struct {
	Code      plan.HoldCode `json:"code"`
	Finalizer string        `json:"finalizer,omitempty"`
	Object    string        `json:"object,omitempty"`
	Reason    string        `json:"reason"`
}

type planWarningJSON struct {
	Code    plan.WarningCode `json:"code"`
	Object  string           `json:"object,omitempty"`
	Reason  string           `json:"reason"`
	Related []string         `json:"related"`
}

func newPlanJSON(p *plan.Plan) planJSON {
	return planJSON{
		Deleted:   mapped(p.Deleted, newEntryJSON),
		Orphaned:  mapped(p.Orphaned, newEntryJSON),
		Stuck:     mapped(p.Stuck, newEntryJSON),
		Later:     mapped(p.Later, newEntryJSON),
		Recreated: mapped(p.Recreated, newEntryJSON),
		Adopted:   mapped(p.Adopted, newEntryJSON),
		Warnings:  mapped(p.Warnings, newWarningJSON),
		Notes:     mapped(p.Notes, newWarningJSON),
	}
}

func newEntryJSON(e plan.Entry) planEntryJSON {
	entry := planEntryJSON{
		Object: e.Object.String(), APIVersion: e.Object.APIVersion, Stage: e.Stage,
		Cause: e.Cause, By: optionalObject(e.By), Reason: e.Reason, Race: e.Race,
		Holds: mapped(e.Holds, func(h plan.Hold) planHoldJSON {
			return planHoldJSON{h.Code, h.Finalizer, optionalObject(h.On), h.Reason}
		}),
	}
	if !e.Object.Manifest {
		entry.UID = e.Object.UID
	}
	return entry
}

func newWarningJSON(w plan.Warning) planWarningJSON {
	return planWarningJSON{w.Code, optionalObject(w.Object), w.Message, mapped(w.Related, optionalObject)}
}

func optionalObject(obj *snapshot.Object) string {
	if obj == nil {
		return ""
	}
	return obj.String()
}

// mapped never returns nil, so that an empty list is written as [].
func mapped[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
