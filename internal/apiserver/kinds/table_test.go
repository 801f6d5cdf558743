package kinds_test

import (
	"testing"

	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/kinds"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// A rehearsal loads objects with their defaults, but does not validate them.
func TestAnEmptyObjectHasARowInItsTable(t *testing.T) {
	for _, kind := range catalog.Builtin().Served() {
		if !kind.Allows("list") {
			continue
		}
		t.Run(kind.String(), func(t *testing.T) {
			rules, obj := kinds.Rules(release.Release{}, kind), kind.New()
			rules.Default(obj)
			if table, err := rules.Table(clock.RealClock{}).ConvertToTable(t.Context(), obj, nil); err != nil || len(table.Rows) != 1 {
				t.Errorf("got %v and %v", table, err)
			}
		})
	}
}
