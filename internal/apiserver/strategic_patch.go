package apiserver

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/warning"

	"kinship.dev/kinship/internal/kube/unknownfields"
)

// withKnownFields applies field validation to what a strategic merge patch sets of the unknown fields. The library merges
// such a patch straight into the Go type, past the release's serializer.
func withKnownFields(patch http.Handler, unknown *unknownfields.Set) http.Handler {
	if unknown == nil {
		return patch
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if mediaType, _, _ := mime.ParseMediaType(req.Header.Get("Content-Type")); mediaType == string(types.StrategicMergePatchType) {
			if err := removeUnknownFields(req, unknown); err != nil {
				WriteError(w, req, err)
				return
			}
		}
		patch.ServeHTTP(w, req)
	})
}

// removeUnknownFields replaces the request's body.
func removeUnknownFields(req *http.Request, unknown *unknownfields.Set) error {
	body, err := io.ReadAll(io.LimitReader(req.Body, maxYAMLBytes+1))
	if err != nil {
		return apierrors.NewBadRequest("read the body: " + err.Error())
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	var patch map[string]any
	if len(body) > maxYAMLBytes || json.Unmarshal(body, &patch) != nil {
		return nil //nolint:nilerr // The library refuses it.
	}
	given := runtime.DeepCopyJSON(patch)
	var errs []error
	for _, removed := range unknown.Remove(patch) {
		if !removed.Null { // That deletes a field.
			errs = append(errs, removed)
		}
	}
	if len(errs) == 0 {
		return nil
	}
	switch req.URL.Query().Get("fieldValidation") {
	case metav1.FieldValidationIgnore:
	case metav1.FieldValidationStrict:
		problem := field.Invalid(field.NewPath("patch"), fmt.Sprintf("%+v", given), runtime.NewStrictDecodingError(errs).Error())
		return apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{problem})
	default:
		for _, err := range errs {
			warning.AddWarning(req.Context(), "", err.Error())
		}
	}
	body, err = json.Marshal(patch)
	req.Body = io.NopCloser(bytes.NewReader(body))
	return err
}
