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

// isRacy reports whether Kubernetes writes an Event or not by timing.
func isRacy(e stored, subject object) bool {
	if strings.Contains(e.text("message"), "the object has been modified") {
		return true // A write met a stale cache.
	}
	switch e.topic() {
	case "Endpoints FailedToUpdateEndpoint", "Service FailedToUpdateEndpointSlices":
		return true // So did these, or an object that had just gone.
	case "PersistentVolumeClaim WaitForPodScheduled":
		return true // The binder looks at a waiting PVC every 15 s, and so misses what lasts for less.
	case "Pod FailedScheduling":
		// A StatefulSet creates a Pod just after its PVC, which may be bound by then.
		return subject.field("spec.hostname") != nil && len(subject.items("spec.volumes")) > 0
	}
	return false
}

// events returns, for each object that a settled state has shown, the sources, types and reasons of its Events.
func (n *normalizer) events(all []stored, now state) (firm, racy state) {
	subjects := maps.Clone(n.shown)
	for _, o := range now {
		subjects[o.GetUID()] = o
	}
	for _, s := range all {
		subject, shown := subjects[types.UID(s.text("involvedObject.uid"))]
		source := cmp.Or(s.text("source.component"), s.text("reportingComponent"))
		if s.kind != event || !shown || slices.Contains(nodeSources, source) {
			continue
		}
		// A terminating namespace loses its Events, and takes no new ones.
		if ns := n.plain(s.text("involvedObject.namespace")); ns != "" {
			if o := now.find(id{namespace, "", ns}); o == nil || o.terminating() {
				continue
			}
		}
		o := object{stored: s, id: id{event, "", fmt.Sprint(subject.id, " ", source, " ", s.text("type"), " ", s.text("reason"))}}
		if isRacy(s, subject) {
			racy = append(racy, o)
		} else {
			firm = append(firm, o)
		}
	}
	return distinct(firm), distinct(racy)
}

func distinct(events state) state {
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
