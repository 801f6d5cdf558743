package registry

import (
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"kinship.dev/kinship/internal/kube/release"
)

// newSchemaValidator returns the validator of a custom kind. Before 1.36, a number's format, such as int32, does not limit it.
func newSchemaValidator(rel release.Release, schema *apiextensions.JSONSchemaProps) (validation.SchemaValidator, error) {
	converted := &spec.Schema{}
	stripUnknown := validation.StripUnsupportedFormatsPostProcessorForVersion(environment.DefaultCompatibilityVersion())
	err := validation.ConvertJSONSchemaPropsWithPostProcess(schema, converted, func(s *spec.Schema) error {
		if !rel.AtLeast(36) && (s.Type.Contains("integer") || s.Type.Contains("number")) {
			s.Format = ""
		}
		return stripUnknown(s)
	})
	return validation.NewSchemaValidatorFromOpenAPI(converted), err
}
