package reconcile_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/reconcile"
)

func TestRepeatedReportsFormASeries(t *testing.T) {
	f := newFixture(t)
	reporter := f.Reporter(f.client, "tester")
	f.run()
	report := reconcile.Report{
		Regarding: reconcile.Involved(configMap("a")), Related: reconcile.Involved(configMap("b")),
		Type: corev1.EventTypeWarning, Reason: "Failed", Action: "Trying", Note: "first",
	}
	expectCounts := func(want ...int32) []*corev1.Event {
		t.Helper()
		events := clustertest.Must(client.List[*corev1.Event](t.Context(), f.client, "ns"))
		counts := make([]int32, len(events))
		for i, event := range events {
			if event.Series != nil {
				counts[i] = event.Series.Count
			}
		}
		if !slices.Equal(counts, want) {
			t.Fatalf("the series' counts are %v, want %v", counts, want)
		}
		return events
	}

	reporter.Report(t.Context(), report)
	expectCounts(0)
	report.Note = "second"
	for range 3 {
		reporter.Report(t.Context(), report)
	}
	f.settleAfter(5 * time.Minute)
	expectCounts(2)
	f.settleAfter(time.Minute)
	event := expectCounts(4)[0]
	if event.Message != "first" || event.Action != "Trying" || event.Related.Name != "b" || event.ReportingInstance != "tester-kinship" ||
		event.EventTime.IsZero() || event.Count != 0 || event.Source.Component != "" {
		t.Errorf("the Event is %v", event)
	}

	// A new series is written after 30 minutes, although it goes on.
	for range 8 {
		reporter.Report(t.Context(), report)
		f.settleAfter(5 * time.Minute)
	}
	expectCounts(4, 7)
}
