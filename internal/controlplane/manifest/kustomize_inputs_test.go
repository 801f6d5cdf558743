package manifest

import "testing"

// These forms are only matched, never given to kustomize, which would run git if the match broke.
func TestRemoteMatchesGitURLs(t *testing.T) {
	for reference, want := range map[string]bool{
		"github.com/org/repo/config?ref=v1": true,
		"GitHub.com:org/repo":               true,
		"git@example.com:org/repo.git":      true,
		"ssh://example.com/org/repo":        true,
		"HTTPS://example.com/a.yaml":        true,
		"../github.com/org/repo":            false,
		"icon@2x.png":                       false,
		"https.yaml":                        false,
	} {
		if got := remote.MatchString(reference); got != want {
			t.Errorf("%s: remote is %v, want %v", reference, got, want)
		}
	}
}
