package activity

import (
	"net/http"
	"time"

	"k8s.io/apiserver/pkg/endpoints/request"
)

// maxTargets limits how many targets of one client are told apart by name and namespace, and then how many are told apart at all.
const maxTargets = 4096

// A Target is what a request asks for, as RBAC sees it.
type Target struct {
	Verb  string `json:"verb"`
	Group string `json:"group,omitempty"`
	// Resource includes the subresource, as in "pods/status".
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// A Tally counts one client's requests for one target.
type Tally struct {
	Requests, Refused, Conflicts, Unchanged int
	// PeakPerSecond counts only the requests that repeat each other: successful creates do not.
	PeakPerSecond int

	second   time.Time
	inSecond int
}

type tallies struct {
	byTarget map[Target]*Tally
	// merged is set once a request has been counted without its name and namespace.
	merged bool
}

func (t *tallies) of(info *request.RequestInfo) (tally *Tally, exact bool) {
	target := Target{Verb: info.Verb, Group: info.APIGroup, Resource: info.Resource, Namespace: info.Namespace, Name: info.Name}
	if info.Subresource != "" {
		target.Resource += "/" + info.Subresource
	}
	exact = t.byTarget[target] != nil || len(t.byTarget) < maxTargets
	if !exact {
		t.merged, target.Namespace, target.Name = true, "", ""
	}
	if tally = t.byTarget[target]; tally != nil {
		return tally, exact
	}
	if t.byTarget == nil {
		t.byTarget = map[Target]*Tally{}
	}
	if tally = new(Tally); len(t.byTarget) < 2*maxTargets {
		t.byTarget[target] = tally
	}
	return tally, exact
}

// begin counts a request at once, since a watch may never end.
func (t *tallies) begin(info *request.RequestInfo) {
	tally, _ := t.of(info)
	tally.Requests++
}

func (t *tallies) end(e *exchange, now time.Time) {
	tally, exact := t.of(e.info)
	succeeded := e.code < http.StatusBadRequest
	switch {
	case e.code == http.StatusForbidden && !e.authorized:
		tally.Refused++
	case e.code == http.StatusConflict:
		tally.Conflicts++
	case succeeded && (e.info.Verb == "update" || e.info.Verb == "patch") && e.probe.Unchanged():
		tally.Unchanged++
	}
	if !exact || succeeded && e.info.Verb == "create" {
		return
	}
	if now.Sub(tally.second) >= time.Second {
		tally.second, tally.inSecond = now, 0
	}
	tally.inSecond++
	tally.PeakPerSecond = max(tally.PeakPerSecond, tally.inSecond)
}

// A History is what one client has requested.
type History struct {
	Groups  []string
	Tallies map[Target]Tally
	// Merged means that the client had so many targets that later ones lack their names and namespaces.
	Merged bool
}

// History returns a copy of a client's tallies. It is empty for one that has made no request.
func (t *Tracker) History(name string) History {
	t.mu.Lock()
	defer t.mu.Unlock()
	history := History{Tallies: map[Target]Tally{}}
	if c := t.clients[name]; c != nil {
		history.Groups, history.Merged = c.groups, c.tallies.merged
		for target, tally := range c.tallies.byTarget {
			history.Tallies[target] = *tally
		}
	}
	return history
}
