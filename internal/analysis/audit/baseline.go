package audit

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

const baselineKind, baselineVersion = "AuditBaseline", 1

// Baseline lists the findings that are known, and that an audit should not report again.
type Baseline struct {
	Kind     string  `json:"kind"`
	Version  int     `json:"version"`
	Findings []Known `json:"findings"`
}

// Known is one entry of a Baseline.
type Known struct {
	Code Code `json:"code"`
	// Object is Kind/namespace/name, with "*" in place of the generated part of a name. That is not a pattern.
	Object string `json:"object"`
	// Severity is the worst that the entry silences.
	Severity Severity `json:"severity"`
	// Note is the user's own.
	Note string `json:"note,omitempty"`
}

type knownKey struct {
	code   Code
	object string
}

func (k Known) key() knownKey { return knownKey{k.Code, k.Object} }

// covers reports whether the audit looked where an entry's object would be.
func (r Report) covers(entry Known) bool {
	parts := strings.Split(entry.Object, "/")
	kind, namespace := parts[0], parts[1]
	return (r.namespace == "" || namespace == r.namespace) &&
		(entry.Code == NotSeen || !r.unseen[kind+"//"] && !r.unseen[kind+"/"+namespace+"/"])
}

// ParseBaseline reads a baseline from YAML or JSON.
func ParseBaseline(text []byte) (*Baseline, error) {
	var head struct{ Kind string }
	if err := yaml.Unmarshal(text, &head); err != nil {
		return nil, fmt.Errorf("it is not an audit baseline: %w", err)
	}
	if head.Kind != baselineKind {
		return nil, errors.New(`it is not an audit baseline: it lacks "kind: ` + baselineKind + `"`)
	}
	var b Baseline
	if err := yaml.UnmarshalStrict(text, &b); err != nil {
		return nil, err
	}
	if b.Version != baselineVersion {
		return nil, fmt.Errorf("its version is %d, and this Kinship reads version %d", b.Version, baselineVersion)
	}
	seen := map[knownKey]bool{}
	for i, known := range b.Findings {
		switch parts := strings.SplitN(known.Object, "/", 3); {
		case !known.Code.exists():
			return nil, fmt.Errorf("finding %d: %q is not the code of a finding", i+1, known.Code)
		case len(parts) < 3 || parts[0] == "":
			return nil, fmt.Errorf("finding %d: the object %q is not Kind/namespace/name, or Kind//name", i+1, known.Object)
		case !slices.Contains(Severities, known.Severity):
			return nil, fmt.Errorf("finding %d: the severity %q is not info, warning or error", i+1, known.Severity)
		case seen[known.key()]:
			return nil, fmt.Errorf("finding %d: %s of %s is listed twice", i+1, known.Code, known.Object)
		}
		seen[known.key()] = true
	}
	return &b, nil
}

// YAML returns the text that ParseBaseline reads.
func (b *Baseline) YAML() ([]byte, error) { return yaml.Marshal(b) }

// Update returns the baseline that silences all of a report. It keeps b's notes, and b's entries for what the
// audit did not cover. b may be nil.
func (b *Baseline) Update(report Report) *Baseline {
	entries, notes := map[knownKey]Known{}, map[knownKey]string{}
	if b != nil {
		for _, known := range b.Findings {
			if notes[known.key()] = known.Note; !report.covers(known) {
				entries[known.key()] = known
			}
		}
	}
	for _, f := range report.Findings {
		if key := f.key(); !entries[key].Severity.AtLeast(f.Severity) {
			entries[key] = Known{key.code, key.object, f.Severity, notes[key]}
		}
	}
	updated := &Baseline{Kind: baselineKind, Version: baselineVersion, Findings: []Known{}}
	for _, known := range entries {
		updated.Findings = append(updated.Findings, known)
	}
	slices.SortFunc(updated.Findings, func(x, y Known) int { return cmp.Or(cmp.Compare(x.Code, y.Code), cmp.Compare(x.Object, y.Object)) })
	return updated
}

// Silence returns the report without the known findings, and with the entries that match none.
func (b *Baseline) Silence(report Report) Report {
	known, matched := map[knownKey]Severity{}, map[knownKey]bool{}
	for _, entry := range b.Findings {
		known[entry.key()] = entry.Severity
	}
	all := len(report.Findings)
	report.Findings = slices.DeleteFunc(slices.Clone(report.Findings), func(f Finding) bool {
		matched[f.key()] = true
		return known[f.key()].AtLeast(f.Severity)
	})
	report.Silenced = all - len(report.Findings)
	for _, entry := range b.Findings {
		if !matched[entry.key()] && report.covers(entry) {
			report.Stale = append(report.Stale, entry)
		}
	}
	return report
}

// key identifies a finding from one audit to the next. It has no UID, so it outlives a restore or a reinstall.
func (f Finding) key() knownKey { return knownKey{f.Code, cmp.Or(f.family, f.Object)} }

// scheduledSuffix ends the name of a CronJob's Job: its time, in minutes.
var scheduledSuffix = regexp.MustCompile(`-\d{8,}$`)

// familyOf returns the name that an object shares with its replacements, if that is not its own. A finding about one
// deletion or one volume's data has none, since the replacement's would be news.
func familyOf(obj *snapshot.Object, code Code) string {
	if code == StuckDeletion || obj.Is(claimKind) || obj.Is(volumeKind) || obj.Labels[appsv1.StatefulSetPodNameLabel] != "" {
		return ""
	}
	controller, stem := obj.Controller(), obj.GenerateName
	hash := obj.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	switch {
	case hash != "" && strings.Contains(obj.Name, "-"+hash):
		stem = obj.Name[:strings.LastIndex(obj.Name, "-"+hash)] + "-"
	case controller == nil:
	case controller.Kind == "CronJob" && scheduledSuffix.MatchString(obj.Name):
		stem = scheduledSuffix.ReplaceAllString(obj.Name, "-")
	case controller.Kind == "Job" && stem != "" && scheduledSuffix.MatchString(controller.Name):
		stem = scheduledSuffix.ReplaceAllString(controller.Name, "-")
	}
	if stem == "" {
		return ""
	}
	return obj.Kind + "/" + obj.Namespace + "/" + stem + "*"
}
