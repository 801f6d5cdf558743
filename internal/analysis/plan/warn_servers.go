package plan

import (
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// warnOfServers warns if the delete removes the server of a webhook or APIService, but leaves it registered.
func (v *review) warnOfServers() {
	var broken orderedGroups[*snapshot.Object]
	for _, hook := range v.admission.Webhooks {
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
