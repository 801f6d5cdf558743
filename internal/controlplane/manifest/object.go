package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Object is a Kubernetes object that was read from a manifest.
type Object struct {
	unstructured.Unstructured
	// DefaultNamespace is the namespace to use if the object is namespaced and does not specify one.
	DefaultNamespace string
	// InChartCRDs means that helm template printed the object from a chart's crds/ folder. Only Rendered sets it.
	InChartCRDs bool

	// source is a function because finding the source of kustomize's output takes a second build.
	source func() position
}

// IsCRD reports whether the object is a CustomResourceDefinition.
func (o *Object) IsCRD() bool {
	return o.GroupVersionKind().GroupKind().String() == "CustomResourceDefinition.apiextensions.k8s.io"
}

// IsWebhookConfiguration reports whether the object is a MutatingWebhookConfiguration or a ValidatingWebhookConfiguration.
func (o *Object) IsWebhookConfiguration() bool {
	return o.GroupVersionKind().Group == "admissionregistration.k8s.io" && strings.HasSuffix(o.GetKind(), "WebhookConfiguration")
}

// WrapError prefixes err with the object's file, line, kind and name. If err is about one field, the line is that field's.
func (o *Object) WrapError(err error) error {
	path := fieldPathOf(err)
	if o.IsCRD() {
		// The server validates a CRD's internal form, which has a schema that all versions share at spec.validation.
		path = strings.Replace(path, "spec.validation.", "spec.versions[0].schema.", 1)
	}
	return fmt.Errorf("%s: %s: %w", o.source().field(path), strings.TrimSpace(o.GetKind()+" "+o.GetName()), err)
}

var fieldInDecodingError = regexp.MustCompile(`unknown field "([^"]+)"|Go struct field \w*\.(\S+)`)

// fieldPathOf returns the field that an API error is about, such as spec.containers[0].name, or "".
func fieldPathOf(err error) string {
	var status apierrors.APIStatus
	if errors.As(err, &status) && status.Status().Details != nil {
		for _, cause := range status.Status().Details.Causes {
			if cause.Field != "" && cause.Field != "<nil>" {
				return cause.Field
			}
		}
	}
	if match := fieldInDecodingError.FindStringSubmatch(err.Error()); match != nil {
		return match[1] + match[2]
	}
	return ""
}
