package timeline

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/ownership"
)

var start = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func object(namespace, name string) *snapshot.Object {
	return &snapshot.Object{Object: ownership.Object{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: name}}
}

func names(episodes []Episode) string {
	var text strings.Builder
	for _, episode := range episodes {
		text.WriteString("|")
		for _, change := range episode.Changes {
			text.WriteString(change.Object().Name)
		}
	}
	return text.String()
}

func TestEpisodesAreInTheClustersOrder(t *testing.T) {
	var log Log
	for _, c := range []struct {
		namespace, name, version string
		milliseconds             time.Duration
	}{
		{"shop", "b", "10", 0}, {"shop", "a", "9", 1}, {"", "c", "11", 2}, {"other", "x", "12", 1800},
		{"shop", "e", "30", 3000}, {"shop", "f", "", 3001}, {"shop", "h", "22", 3002}, {"shop", "g", "21", 3003},
	} {
		log.Record(object(c.namespace, c.name), nil, c.version, start.Add(c.milliseconds*time.Millisecond))
	}
	for namespace, want := range map[string]string{"shop": "|abc|efgh", "": "|abcxefgh"} {
		if got := names(log.Episodes(namespace)); got != want {
			t.Errorf("episodes in %q: got %s, want %s", namespace, got, want)
		}
	}
}

func TestAnEpisodeWaitsForItsPodsToStop(t *testing.T) {
	for seconds, want := range map[time.Duration]string{5: "|pp|x", 31: "|pp|x", 32: "|p|p|x"} {
		var log Log
		stopping := object("shop", "p")
		stopping.Terminating, stopping.Grace = true, 30
		log.Record(object("shop", "p"), stopping, "1", start)
		log.Record(stopping, nil, "2", start.Add(seconds*time.Second))
		log.Record(nil, object("shop", "x"), "3", start.Add(seconds*time.Second+quiet))
		if got := names(log.Episodes("")); got != want {
			t.Errorf("a Pod that stops after %d s: got %s, want %s", seconds, got, want)
		}
	}
}

func TestOnlyOwnershipAndDeletionAreKept(t *testing.T) {
	var log Log
	event := object("shop", "event")
	event.Kind = "Event"
	log.Record(nil, event, "1", start)
	log.Record(object("shop", "same"), object("shop", "same"), "2", start)
	if got := names(log.Episodes("")); got != "" {
		t.Errorf("kept %s", got)
	}
}

func TestALogDropsItsOldestChanges(t *testing.T) {
	var log Log
	const total = 3 * Kept
	for i := range total {
		log.Record(nil, object("shop", strconv.Itoa(i)), strconv.Itoa(i+1), start)
	}
	changes := log.Episodes("")[0].Changes
	if last := changes[len(changes)-1].Object().Name; len(changes) < Kept || len(changes) >= 2*Kept || last != strconv.Itoa(total-1) {
		t.Errorf("kept %d changes, up to %s", len(changes), last)
	}
}

func TestPhrasesNameEveryDifference(t *testing.T) {
	before, after := object("shop", "a"), object("shop", "a")
	before.Finalizers, after.Finalizers, after.Terminating = []string{"kept", "old"}, []string{"kept", "new"}, true
	before.Owners = []metav1.OwnerReference{
		{Kind: "Job", Name: "same", UID: "1"}, {Kind: "Pod", Name: "p", UID: "2", BlockOwnerDeletion: new(true)},
	}
	after.Owners = []metav1.OwnerReference{{Kind: "Job", Name: "same", UID: "3"}, {Kind: "Pod", Name: "p", UID: "2"}}
	want := []string{
		"was marked for deletion", "lost the finalizer old", "gained the finalizer new",
		"lost the owner Job same", "stopped blocking Pod p", "gained the owner Job same",
	}
	if diff := cmp.Diff(want, Change{Before: before, After: after}.Phrases()); diff != "" {
		t.Errorf("phrases (-want +got):\n%s", diff)
	}
}
