package apiserver

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestYAMLAliasesCountAgainstTheBodyLimit(t *testing.T) {
	for _, contentType := range []string{"application/yaml", "application/apply-patch+yaml; charset=utf-8"} {
		for aliases, tooLarge := range map[int]bool{2: false, 4: true} {
			body := "a: [&a " + strings.Repeat("x", 1<<20) + strings.Repeat(", *a", aliases) + "]"
			req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body))
			req.Header.Set("Content-Type", contentType)
			if err := checkYAMLAliases(req); apierrors.IsRequestEntityTooLargeError(err) != tooLarge || !tooLarge && err != nil {
				t.Errorf("%d aliases as %s: got %v", aliases, contentType, err)
			}
			if left, _ := io.ReadAll(req.Body); string(left) != body {
				t.Errorf("%d of the body's %d bytes are left to read", len(left), len(body))
			}
		}
	}
}
