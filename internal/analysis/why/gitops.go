package why

import (
	"fmt"
	"strings"
	"time"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/term"
)

// inventoryHeldBy returns what an object manages if the finalizer is Argo CD's or Flux's own, else nil.
func (f *facts) inventoryHeldBy(obj *snapshot.Object, finalizer string) *links.Inventory {
	if in := f.tools.InventoryOf(obj); in != nil && in.Finalizer == finalizer {
		return in
	}
	return nil
}

func unconfirmed(in *links.Inventory) string {
	first := in.Unconfirmed[0]
	return fmt.Sprintf("Argo CD deletes nothing until the deletion of %s is confirmed, such as %s %s",
		term.Count(len(in.Unconfirmed), "object"), first.Kind.Kind, strings.TrimPrefix(first.Namespace+"/"+first.Name, "/"))
}

// confirmation returns the advice about an Application whose deletion Argo CD wants confirmed.
func (q *inquiry) confirmation(app *snapshot.Object, finalizer string, found controllerMatch) []Step {
	advice := []Step{leaveGuard(finalizer), {
		Text: "If the deletion is intended, confirm it with the annotation " + links.ArgoApproval +
			". To keep an object, first give it the sync option Delete=false.",
		Command: q.annotate(app, links.ArgoApproval, app.Deletion.Format(time.RFC3339)), writes: true, outcome: afterServing(app, finalizer),
	}}
	if found.diagnosis == ControllerGone || found.diagnosis == ControllerDown {
		advice = append(advice, q.restart(finalizer, found)...)
	}
	return advice
}
