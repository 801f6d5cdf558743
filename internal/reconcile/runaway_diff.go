package reconcile

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/runtime"

	"kinship.dev/kinship/internal/client"
)

// maxFieldsNamed keeps an explanation short.
const maxFieldsNamed = 5

func mergePatch(before, after runtime.Object) ([]byte, error) {
	from, fromErr := json.Marshal(before)
	to, toErr := json.Marshal(after)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(from, to)
}

// fingerprint returns the same value for updates that make the same change.
func fingerprint(before, after runtime.Object) (string, error) {
	patch, err := mergePatch(before, after)
	if err != nil {
		return "", fmt.Errorf("compare an update with the stored object: %w", err)
	}
	sum := sha256.Sum256(patch)
	return string(sum[:]), nil
}

// explainRunaway names the fields that were rewritten. It quotes no value, since those may be secret.
func explainRunaway(about subject, rewrites []client.Rewrite) string {
	var causes []string
	for _, rewrite := range rewrites {
		fields := changedFields(rewrite)
		if len(fields) > maxFieldsNamed {
			fields = append(fields[:maxFieldsNamed], "more")
		}
		if len(fields) > 0 {
			causes = append(causes, fmt.Sprintf("a %s changes %s in %s", rewrite.By, strings.Join(fields, ", "), rewrite.Resource))
		}
	}
	if len(causes) == 0 {
		causes = []string{"a mutating webhook or policy changes what it writes"}
	}
	return fmt.Sprintf("kinship: backing off, since the controller has to %s %s over and over: %s",
		about.verb, about.kind.Resource, strings.Join(slices.Compact(causes), "; "))
}

// changedFields returns the sorted paths of a rewrite, or none if its objects cannot be compared.
func changedFields(rewrite client.Rewrite) []string {
	var changes map[string]any
	patch, err := mergePatch(rewrite.Before, rewrite.After)
	if err != nil || json.Unmarshal(patch, &changes) != nil {
		return nil
	}
	// Admission fills these in.
	delete(changes, "apiVersion")
	delete(changes, "kind")
	return slices.Sorted(slices.Values(leafPaths("", changes)))
}

func leafPaths(prefix string, object map[string]any) (paths []string) {
	for key, value := range object {
		if inner, ok := value.(map[string]any); ok && len(inner) > 0 {
			paths = append(paths, leafPaths(prefix+key+".", inner)...)
		} else {
			paths = append(paths, prefix+key)
		}
	}
	return paths
}
