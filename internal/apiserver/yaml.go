package apiserver

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kinship.dev/kinship/internal/base/yamlsize"
)

// maxYAMLBytes is the limit on a request's body. The library applies it before YAML aliases are expanded.
const maxYAMLBytes = 3 << 20

// checkYAMLAliases refuses a YAML body whose aliases expand past the limit. The body can still be read afterwards.
func checkYAMLAliases(req *http.Request) error {
	if !strings.Contains(strings.ToLower(req.Header.Get("Content-Type")), "yaml") || req.Body == nil {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(req.Body, maxYAMLBytes+1))
	if err != nil {
		return apierrors.NewBadRequest("read the body: " + err.Error())
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	if len(body) > maxYAMLBytes {
		return nil // The library refuses it.
	}
	added, err := yamlsize.Aliased(body)
	switch {
	case err != nil:
		return apierrors.NewBadRequest("error decoding YAML: " + err.Error())
	case added > maxYAMLBytes:
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d, with YAML aliases expanded", maxYAMLBytes))
	}
	return nil
}
