package main

import (
	"slices"
	"testing"
)

func TestStepsOfAPage(t *testing.T) {
	got := stepsOf("```sh\nPATH=$(test/a b):$PATH test/run\nkinship version\ngo test ./...\n```\n" +
		"```\nkinship nothing\n```\n```console\n$ kubectl patch -p '\nspec: {}'\npatched\n$ true\n```\n")
	want := []step{{"kinship version\n", ""}, {"kubectl patch -p '\nspec: {}'\n", "patched\n"}, {"true\n", ""}}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyGeneratedWordsMayDiffer(t *testing.T) {
	s := step{shown: "web-x5m54   1/1   Running   1s\n"}
	for output, want := range map[string]bool{
		"NAME\nweb-vfvvg 1/1 Running 12s\n": true,
		"web-x5m54 0/1 Running 1s\n":        false,
		"web-x5m54 Running 1/1 1s\n":        false,
	} {
		if got := s.isShownBy(output); got != want {
			t.Errorf("%q: got %t, want %t", output, got, want)
		}
	}
}
