package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// nodeSources write Events only on Kinship: the reference has no kubelet and no node lifecycle controller.
var nodeSources = []string{"kubelet", "node-controller"}

// racyEvents has the Events that Kubernetes writes or not by timing, as "kind reason".
var racyEvents = []string{
	// A write met a stale cache, or an object that had just gone.
	"Endpoints FailedToUpdateEndpoint", "Service FailedToUpdateEndpointSlices",
	// The binder looks at a waiting PVC every 15 s, and so misses what lasts for less.
	"PersistentVolumeClaim WaitForPodScheduled",
}

// events returns, for each object that a settled state has shown, the sources, types and reasons of its Events.
func (n *normalizer) events(all []stored, now state) (events state) {
	for _, s := range all {
		subject, source := types.UID(s.text("involvedObject.uid")), cmp.Or(s.text("source.component"), s.text("reportingComponent"))
		shown := n.shown[subject] || slices.ContainsFunc(now, func(o object) bool { return o.GetUID() == subject })
		if s.kind != event || !shown || slices.Contains(nodeSources, source) {
			continue
		}
		// A terminating namespace loses its Events, and takes no new ones.
		if ns := n.plain(s.text("involvedObject.namespace")); ns != "" {
			if o := now.find(id{namespace, "", ns}); o == nil || o.terminating() {
				continue
			}
		}
		name := fmt.Sprint(s.text("involvedObject.kind"), "/", n.names[subject], " ", source, " ", s.text("type"), " ", s.text("reason"))
		events = append(events, object{stored: s, id: id{event, "", name}})
	}
	slices.SortFunc(events, byText)
	return slices.CompactFunc(events, func(a, b object) bool { return a.id == b.id })
}

func (s stored) topic() string { return s.text("involvedObject.kind") + " " + s.text("reason") }

// aside returns an Event's message, which is shown but not compared.
func (s stored) aside() string {
	if s.kind != event {
		return ""
	}
	return fmt.Sprintf(" (%q)", s.text("message"))
}

func isRacy(o object) bool { return o.kind == event && slices.Contains(racyEvents, o.topic()) }

// eventCounts counts, by topic, the racy Events that only one cluster wrote.
type eventCounts map[string]int

func (c eventCounts) add(here, there state) {
	for _, o := range append(here.without(there), there.without(here)...) {
		c[o.topic()]++
	}
}

func (c eventCounts) String() string {
	var parts []string
	for _, topic := range slices.Sorted(maps.Keys(c)) {
		parts = append(parts, fmt.Sprint(topic, " ", c[topic]))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
