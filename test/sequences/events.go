package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// contestedIn returns the objects of this state and of earlier ones over which two controllers raced in the step that made them.
func (n *normalizer) contestedIn(now state) map[types.UID]bool {
	contested := maps.Clone(n.contested)
	for _, p := range now.of(pod) {
		set := metav1.GetControllerOf(p)
		if set == nil || set.Kind != replicaSet.name && set.Kind != replicationSet.name {
			continue
		}
		before, wasShown := n.shown[p.GetUID()]
		_, setWasShown := n.shown[set.UID]
		switch {
		case !wasShown && p.terminating():
			contested[p.GetUID()] = true // Its set gave it up at once, before the scheduler bound it or after.
		case wasShown && !setWasShown && metav1.GetControllerOf(before) != nil:
			contested[set.UID] = true // The new set counted its Pods before the collector freed this one, or after.
		}
	}
	return contested
}

// tellsOfContest reports whether an Event about a contested object depends on who won.
func tellsOfContest(e stored, shown map[types.UID]object) bool {
	switch e.topic() {
	case "Pod Scheduled":
		return true
	case "ReplicaSet SuccessfulCreate", "ReplicaSet SuccessfulDelete":
		// Only a Pod that came and went within a step is in doubt.
		return !slices.ContainsFunc(slices.Collect(maps.Values(shown)), func(o object) bool {
			return o.kind == pod && strings.HasSuffix(e.text("message"), " "+o.GetName())
		})
	}
	return false
}

// events returns, for each object that a settled state has shown, the sources, types and reasons of its Events.
func (n *normalizer) events(all []stored, now state) (firm, racy state) {
	subjects, contested := maps.Clone(n.shown), n.contestedIn(now)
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
		if isRacy(s, subject) || contested[subject.GetUID()] && tellsOfContest(s, subjects) {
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
