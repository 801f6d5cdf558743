// Package kinds gathers the rules of the built-in kinds, which live in one package for each API
// group.
package kinds

import (
	"slices"
	"sync"

	"kinship.dev/kinship/internal/apiserver/kinds/admission"
	"kinship.dev/kinship/internal/apiserver/kinds/apiextensions"
	"kinship.dev/kinship/internal/apiserver/kinds/apiregistration"
	"kinship.dev/kinship/internal/apiserver/kinds/apps"
	"kinship.dev/kinship/internal/apiserver/kinds/autoscaling"
	"kinship.dev/kinship/internal/apiserver/kinds/batch"
	"kinship.dev/kinship/internal/apiserver/kinds/certificates"
	"kinship.dev/kinship/internal/apiserver/kinds/coordination"
	"kinship.dev/kinship/internal/apiserver/kinds/core"
	"kinship.dev/kinship/internal/apiserver/kinds/discovery"
	"kinship.dev/kinship/internal/apiserver/kinds/event"
	"kinship.dev/kinship/internal/apiserver/kinds/flowcontrol"
	"kinship.dev/kinship/internal/apiserver/kinds/networking"
	"kinship.dev/kinship/internal/apiserver/kinds/pod"
	"kinship.dev/kinship/internal/apiserver/kinds/policy"
	"kinship.dev/kinship/internal/apiserver/kinds/quota"
	"kinship.dev/kinship/internal/apiserver/kinds/rbac"
	"kinship.dev/kinship/internal/apiserver/kinds/resource"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/apiserver/kinds/scheduling"
	"kinship.dev/kinship/internal/apiserver/kinds/service"
	"kinship.dev/kinship/internal/apiserver/kinds/storage"
	"kinship.dev/kinship/internal/apiserver/kinds/storagemigration"
	"kinship.dev/kinship/internal/apiserver/kinds/volume"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// Rules returns the rules of a built-in kind. A kind that has none of its own gets those common to
// all kinds.
func Rules(rel release.Release, kind *catalog.Kind) *rules.Bound {
	byKind, built := byRelease.Load(rel)
	if !built {
		byKind, _ = byRelease.LoadOrStore(rel, bindAll(rel))
	}
	return byKind.(map[*catalog.Kind]*rules.Bound)[kind]
}

// byRelease caches the results of bindAll, which never change.
var byRelease sync.Map

func bindAll(rel release.Release) map[*catalog.Kind]*rules.Bound {
	byKind := map[*catalog.Kind]*rules.Bound{}
	for _, bound := range slices.Concat(
		admission.Rules(),
		apiextensions.Rules(rel),
		apiregistration.Rules(rel),
		autoscaling.Rules(rel),
		certificates.Rules(),
		coordination.Rules(rel),
		core.Rules(rel),
		apps.Rules(rel),
		batch.Rules(rel),
		pod.Rules(rel),
		discovery.Rules(rel),
		event.Rules(),
		flowcontrol.Rules(rel),
		networking.Rules(rel),
		policy.Rules(),
		quota.Rules(),
		rbac.Rules(rel),
		resource.Rules(rel),
		scheduling.Rules(),
		service.Rules(rel),
		storage.Rules(rel),
		storagemigration.Rules(rel),
		volume.Rules(rel),
	) {
		rewordWarnings(rel, bound)
		byKind[bound.Kind] = bound
	}
	for _, kind := range catalog.Builtin().Served() {
		if byKind[kind] == nil {
			byKind[kind] = rules.For[catalog.Object]{}.BindTo(kind)
		}
	}
	return fitToRelease(rel, byKind)
}
