package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/audit"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Audit is broken and dangerous ownership.
type Audit struct {
	Drawing Drawing `json:"drawing"`
	// Groups has the worst first.
	Groups   []FindingGroup `json:"groups"`
	Examined int            `json:"examined"`
	// Elsewhere counts the findings in other namespaces, and those of cluster-scoped objects.
	Elsewhere int `json:"elsewhere"`
}

// FindingGroup is the findings with one code and severity.
type FindingGroup struct {
	Code     audit.Code     `json:"code"`
	Severity audit.Severity `json:"severity"`
	Advice   string         `json:"advice"`
	Findings List[Finding]  `json:"findings"`
}

// Finding is one problem with one object. It has no ID if it is about something that was not seen.
type Finding struct {
	Ref
	Reason string `json:"reason"`
}

// Audit draws the objects that have findings, with their owners.
func (m *Moment) Audit(namespace string, unfolding Unfolding) Audit {
	report := audit.Run(m.Snapshot, audit.Options{Namespace: namespace, StuckAfter: audit.DefaultStuckAfter})
	drawn := Audit{Groups: []FindingGroup{}, Examined: report.Examined}
	if namespace != "" {
		for _, finding := range audit.Run(m.Snapshot, audit.Options{StuckAfter: audit.DefaultStuckAfter}).Findings {
			if finding.Code != audit.NotSeen && m.named(finding.UID, finding.Object).Namespace != namespace {
				drawn.Elsewhere++
			}
		}
	}
	for rest := report.Findings; len(rest) > 0; {
		first := rest[0]
		size := slices.IndexFunc(rest, func(f audit.Finding) bool { return !f.Like(first) })
		if size < 0 {
			size = len(rest)
		}
		findings := listOf(rest[:size], func(f audit.Finding) Finding { return Finding{m.named(f.UID, f.Object), f.Reason} })
		drawn.Groups = append(drawn.Groups, FindingGroup{first.Code, first.Severity, first.Advice, findings})
		rest = rest[size:]
	}
	var faulty []*snapshot.Object
	worst := map[string]audit.Finding{}
	for _, finding := range report.Findings {
		obj := m.Get(types.UID(m.named(finding.UID, finding.Object).ID))
		if obj == nil {
			continue
		}
		if _, known := worst[string(obj.UID)]; !known {
			worst[string(obj.UID)], faulty = finding, append(faulty, obj)
		}
	}
	s := m.families(faulty).keepWithOwners(func(node Node) bool { return worst[node.ID].Code != "" })
	for id, finding := range worst {
		node := s.node(id)
		node.Mark, node.Note, node.class = Mark(finding.Severity), string(finding.Code), string(finding.Code)
	}
	drawn.Drawing = s.Draw(unfolding)
	return drawn
}
