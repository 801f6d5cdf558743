package persistent

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestEveryVersionMatchesAPlainMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	versions, models := []Map[int]{{}}, []map[string]int{{}}
	for i := range 1000 {
		key, value := strconv.Itoa(random.IntN(150)), random.IntN(4)
		model := maps.Clone(models[i])
		model[key] = value
		versions, models = append(versions, versions[i].With(key, value)), append(models, model)
	}
	for i, m := range versions {
		other, prefix := random.IntN(len(versions)), strconv.Itoa(random.IntN(15))
		var prefixed, missing []int
		for _, key := range slices.Sorted(maps.Keys(models[i])) {
			value := models[i][key]
			if got := m.Get(key); got != value {
				t.Fatalf("version %d has %d for %s, want %d", i, got, key, value)
			}
			if value != 0 && strings.HasPrefix(key, prefix) {
				prefixed = append(prefixed, value)
			}
			if value != 0 && models[other][key] != value {
				missing = append(missing, value)
			}
		}
		if got := slices.Collect(m.Prefixed(prefix)); !slices.Equal(got, prefixed) {
			t.Fatalf("version %d has %v under %s, want %v", i, got, prefix, prefixed)
		}
		if got := m.Missing(versions[other]); !slices.Equal(got, missing) {
			t.Fatalf("version %d has %v more than version %d, want %v", i, got, other, missing)
		}
	}
}
