package downward

import (
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	env := map[string]string{"A": "1", "B": "$(A)", "EMPTY": ""}
	for text, want := range map[string]string{
		"$(A)$(A)-$(EMPTY).": "11-.",
		"$(B)":               "$(A)",
		"$$(A)":              "$(A)",
		"$$$(A)":             "$1",
		"$$$$(A)":            "$$(A)",
		"$(UNKNOWN) $()":     "$(UNKNOWN) $()",
		"$A ${A} $(A":        "$A ${A} $(A",
		"$(echo $(A))":       "$(echo $(A))",
		"kill $$; cost: $":   "kill $; cost: $",
	} {
		if got, err := Expand(text, env); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestReferencesCannotGrowWithoutBound(t *testing.T) {
	_, err := Expand(strings.Repeat("$(A)", 100_000), map[string]string{"A": strings.Repeat("a", 100_000)})
	if err == nil || !strings.Contains(err.Error(), "more than 128 KiB") {
		t.Errorf("got %v", err)
	}
}
