package plan

import (
	"slices"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

func (v *review) warnOfRefusals() {
	var refused, doubted orderedGroups[*availability.Webhook]
	for _, r := range v.refused {
		switch {
		case r.webhook == nil:
			v.warn(Refused, r.st.obj, nil, "The API server refuses to delete %s.", name(r.st.obj, nil))
		case r.st.trace.influenced || r.call.cause == Requested || r.call.followsRequest():
			refused.add(r.webhook, r.st.obj)
		}
	}
	for hook, objects := range refused.all {
		slices.SortFunc(objects, snapshot.Compare)
		objects = slices.Compact(objects)
		cause := hook.Reason
		if hook.Health != availability.Down {
			cause = "this delete removes its server"
		}
		v.warn(Refused, hook.Config, objects, "The webhook %s of %s refuses the deletion of %s: %s. Restore or remove it first.",
			hook.Hook, name(hook.Config, nil), names(objects, nil), cause)
	}
	for _, e := range v.lost {
		if hook := v.results[e.Object].trace.maybeRefusedBy; hook != nil {
			doubted.add(hook, e.Object)
		}
	}
	for hook, objects := range doubted.all {
		v.warn(MayBeRefused, hook.Config, objects, "The webhook %s of %s is down, and may block the deletion of %s. "+
			"Whether it is called depends on the requesting user, or on something that was not seen.",
			hook.Hook, name(hook.Config, nil), names(objects, nil))
	}
}

// warnOfServers warns if the delete removes the server of a webhook or APIService, but leaves it registered.
func (v *review) warnOfServers() {
	var broken orderedGroups[*snapshot.Object]
	for _, hook := range v.webhooks.All {
		if hook.FailsClosed && v.outcome(hook.Config) != Deleted && v.usual.goesDown(hook.Backend) {
			broken.add(hook.Config, v.serverOf(hook.Backend).service)
		}
	}
	for config, services := range broken.all {
		v.warn(RemovesWebhook, config, services, "%s stays, but the server behind %s is deleted. "+
			"The webhook will refuse every request that it matches, including deletes and finalizer removals. Delete the configuration first.",
			name(config, nil), names(services, nil))
	}
	for _, c := range v.conversions {
		instances := v.OfKind(v.DefinedBy(c.crd).GroupKind())
		if v.usual.goesDown(c.Backend) && (len(instances) > 0 || v.outcome(c.crd) != Deleted) {
			v.warn(RemovesWebhook, c.crd, instances, "The conversion webhook of %s loses its server, behind Service %s/%s. "+
				"Objects that need conversion can then be neither listed nor deleted, and block the deletion of their namespaces. "+
				"Keep the server for as long as they are needed.",
				name(c.crd, nil), c.Namespace, c.Name)
		}
	}
	for _, api := range v.apis {
		if v.outcome(api.Object) != Deleted && v.usual.goesDown(api.Backend) {
			v.warn(RemovesAPI, api.Object, nil, "%s stays, but the server behind Service %s/%s is deleted. "+
				"No namespace in the cluster can then finish deleting. Delete the APIService first.",
				name(api.Object, nil), api.Namespace, api.Name)
		}
	}
}
