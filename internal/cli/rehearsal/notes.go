package rehearsal

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"kinship.dev/kinship/internal/apiserver/disarm"
	"kinship.dev/kinship/internal/base/term"
)

// A topic is one line of the report, such as "stood in: 2 Nodes that the dump lacks: a, b".
type topic struct{ lead, noun, clause string }

var (
	unservedKind   = topic{"left out", "kind", "that cannot be served, with objects in brackets"}
	replaced       = topic{"left out", "object", "replaced by a newer one of the same name"}
	retiredVersion = topic{"converted", "retired version", "of which only the fields that still exist were kept"}
	noTemplate     = topic{"idle", "workload", "without a template, which only deletion affects"}
	presumedOwner  = topic{"presumed live", "owner", "not loaded, through which no delete cascades"}
	presumedClaim  = topic{"presumed live", "PVC", "not in the dump, whose PVs stay bound"}
	heldDeletion   = topic{"left terminating", "object", "that may be waiting for something that the dump lacks"}
	deadAPI        = topic{"still down", "APIService", "blocking the deletion of every namespace"}
	disarmed       = topic{"disarmed", "object", "whose webhooks are never called, and so refuse and change nothing"}
	goneAtStart    = topic{"deleted at the start", "object", "already terminating, or with no owner left"}
)

// namesShown is how many names a line of the report gives.
const namesShown = 5

type notes struct {
	mu     sync.Mutex
	topics []topic
	names  map[topic]map[string]bool
	closed bool
}

func (n *notes) add(about topic, name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return
	}
	if n.names == nil {
		n.names = map[topic]map[string]bool{}
	}
	if n.names[about] == nil {
		n.topics, n.names[about] = append(n.topics, about), map[string]bool{}
	}
	n.names[about][name] = true
}

func (r *Rehearsal) noteWebhooks() {
	for obj, live := range r.loaded {
		if len(disarm.WebhooksOf(live)) > 0 {
			r.notes.add(disarmed, obj.Kind+" "+obj.Name)
		}
	}
}

// Report says how the started cluster differs from the dump. The lines may contain untrusted text from the dump.
func (r *Rehearsal) Report() []string {
	n := &r.notes
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	lines := []string{"Loaded " + term.Count(len(r.loaded), "object") + "."}
	if taken := r.snap.Time(); !taken.IsZero() {
		lines[0] += " The cluster's clock goes on from the dump's time, " + taken.UTC().Format(time.RFC3339) + "."
	}
	if r.redacted > 0 {
		lines = append(lines, "redacted: "+term.Count(r.redacted, "object")+" whose values the snapshot left out; "+
			"helm needs a snapshot saved with --include-secrets")
	}
	for _, about := range n.topics {
		names := slices.Sorted(maps.Keys(n.names[about]))
		shown := strings.Join(names[:min(len(names), namesShown)], ", ")
		line := fmt.Sprintf("%s: %s %s: %s", about.lead, term.Count(len(names), about.noun), about.clause, shown)
		if len(names) > namesShown {
			line += fmt.Sprintf(" and %d more", len(names)-namesShown)
		}
		lines = append(lines, line)
	}
	return lines
}
