package endpointslice_test

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// expectHints checks how many endpoints serve each zone, and the Service's latest Event.
func (w web) expectHints(want map[string]int, said string) {
	w.t.Helper()
	w.Settle()
	got := map[string]int{}
	ofWeb := metav1.ListOptions{LabelSelector: "kubernetes.io/service-name=web"}
	for _, s := range clustertest.Must(w.DiscoveryV1().EndpointSlices("default").List(w.t.Context(), ofWeb)).Items {
		for _, endpoint := range s.Endpoints {
			if endpoint.Hints != nil {
				got[endpoint.Hints.ForZones[0].Name]++
			}
		}
	}
	if !maps.Equal(got, want) {
		w.t.Errorf("the hints are %v, want %v", got, want)
	}
	var latest corev1.Event
	aboutService := metav1.ListOptions{FieldSelector: "involvedObject.kind=Service"}
	for _, event := range clustertest.Must(w.CoreV1().Events("default").List(w.t.Context(), aboutService)).Items {
		if cmp.Or(len(event.ResourceVersion)-len(latest.ResourceVersion), cmp.Compare(event.ResourceVersion, latest.ResourceVersion)) > 0 {
			latest = event
		}
	}
	if !strings.Contains(latest.Message, said) {
		w.t.Errorf("the latest Event says %q, want %q", latest.Message, said)
	}
}

func TestTopologyModeSharesEndpointsAmongZones(t *testing.T) {
	w, ctx := start(t), t.Context()
	patchNode := func(name, patch string) {
		clustertest.Must(w.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
	}
	setMode := func(mode string) {
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, corev1.AnnotationTopologyMode, mode)
		clustertest.Must(w.CoreV1().Services("default").Patch(ctx, "web", types.MergePatchType, patch, metav1.PatchOptions{}))
	}
	// No Pod runs in the zone node-3, so it borrows from the others.
	patchNode("node-3", `{"spec": {"unschedulable": true}}`)
	w.Settle()
	w.replicate(3)
	setMode("Auto")
	w.expectHints(nil, "Insufficient Node information")

	for _, name := range []string{"node-1", "node-2", "node-3"} {
		patchNode(name, fmt.Sprintf(`{"metadata": {"labels": {%q: %q}}}`, corev1.LabelTopologyZone, name))
	}
	w.expectHints(map[string]int{"node-1": 1, "node-2": 1, "node-3": 1}, "has been enabled")
	setMode("Disabled")
	w.expectHints(nil, "has been disabled")
	setMode("auto")
	w.expectHints(map[string]int{"node-1": 1, "node-2": 1, "node-3": 1}, "has been enabled")

	// Three endpoints cannot serve two equal zones evenly.
	patchNode("node-3", `{"metadata": {"annotations": {"kinship.dev/unreachable": "true"}}}`)
	w.expectHints(nil, "(3 endpoints, 2 zones)")
}
