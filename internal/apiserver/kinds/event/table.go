package event

import (
	"cmp"
	"strings"
	"time"

	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

func columns() []rules.Column[event] {
	return []rules.Column[event]{
		rules.Timed("Last Seen", "The time since it last happened.", func(e event, now time.Time) string {
			return rules.Since(lastSeen(e), now)
		}),
		rules.Text("Type", "Normal or Warning.", func(e event) string { return e.Type }),
		rules.Text("Reason", "Why it happened, in a word.", func(e event) string { return e.Reason }),
		rules.Text("Object", "What it happened to.", subject),
		rules.Text("Subobject", "The part of the object.", func(e event) string { return e.InvolvedObject.FieldPath }).Wide(),
		rules.Text("Source", "Who reported it.", source).Wide(),
		rules.Text("Message", "What happened.", func(e event) string { return strings.TrimSpace(e.Message) }),
		rules.Timed("First Seen", "The time since it first happened.", func(e event, now time.Time) string {
			return rules.Since(firstSeen(e), now)
		}).Wide(),
		rules.Number("Count", "How often it happened.", count).Typed("string").Wide(),
		rules.NameColumn[event]().Wide(),
	}
}

func firstSeen(e event) time.Time {
	if e.FirstTimestamp.IsZero() {
		return e.EventTime.Time
	}
	return e.FirstTimestamp.Time
}

func lastSeen(e event) time.Time {
	switch {
	case e.Series != nil:
		return e.Series.LastObservedTime.Time
	case e.LastTimestamp.IsZero():
		return firstSeen(e)
	}
	return e.LastTimestamp.Time
}

func count(e event) int64 {
	if e.Series != nil {
		return int64(e.Series.Count)
	}
	return int64(cmp.Or(e.Count, 1))
}

func subject(e event) string {
	return joinIfSet(strings.ToLower(e.InvolvedObject.Kind), "/", e.InvolvedObject.Name)
}

func source(e event) string {
	return joinIfSet(cmp.Or(e.Source.Component, e.ReportingController), ", ", cmp.Or(e.Source.Host, e.ReportingInstance))
}

func joinIfSet(head, separator, tail string) string {
	if tail == "" {
		return head
	}
	return head + separator + tail
}
