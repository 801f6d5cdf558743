package scheduler

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/reconcile"
)

// zoneLabels are the labels that say where a PV or a node is. A PV's beta label also matches a node's stable one.
var zoneLabels = [...]zoneLabel{
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
	{corev1.LabelTopologyZone, corev1.LabelTopologyZone},
	{corev1.LabelTopologyRegion, corev1.LabelTopologyRegion},
}

type zoneLabel struct{ key, stable string }

// volumeZones are the values that one of a PV's labels allows.
type volumeZones struct {
	zoneLabel
	values []string
}

// volumeZone keeps a Pod in the zones and regions that its PVs are labelled with. A node with no such label is in all.
func (a *attempt) volumeZone() (hooks, *rejection) {
	var required []volumeZones
	for _, name := range a.claimNames() {
		claim := a.storage.claims.Get(reconcile.Key{Namespace: a.pod.Namespace, Name: name})
		if claim == nil || claim.Spec.VolumeName == "" {
			continue
		}
		pv := a.storage.volume(claim.Spec.VolumeName)
		if pv == nil {
			return hooks{}, reject(fmt.Sprintf("persistentvolume %q not found", claim.Spec.VolumeName), storageChanged)
		}
		for _, l := range zoneLabels {
			if values := strings.Split(pv.Labels[l.key], "__"); !slices.Contains(values, "") {
				required = append(required, volumeZones{l, values})
			}
		}
	}
	if len(required) == 0 {
		return hooks{}, nil
	}
	return hooks{filter: func(n *nodeInfo) *rejection {
		has := func(l zoneLabel) bool { _, labelled := n.node.Labels[l.key]; return labelled }
		outside := func(zones volumeZones) bool {
			if has(zones.zoneLabel) {
				return !slices.Contains(zones.values, n.node.Labels[zones.key])
			}
			return !slices.Contains(zones.values, n.node.Labels[zones.stable])
		}
		conflict := slices.ContainsFunc(zoneLabels[:], has) && slices.ContainsFunc(required, outside)
		return rejectIf(conflict, "node(s) had no available volume zone", storageChanged)
	}}, nil
}
